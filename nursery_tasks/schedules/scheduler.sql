-- name: next
-- The longest due, if one of the $1 places for scheduled orders is free. An account runs one order at a time, so
-- it gets one place. One whose own run is still open needs none: it will be skipped.
WITH open AS MATERIALIZED (
    SELECT schedule_id, account_id FROM leadline.orders WHERE finished_at IS NULL AND schedule_id IS NOT NULL
)
SELECT id FROM leadline.schedules
WHERE NOT paused AND next_run_at <= now() AND (retry_at > now()) IS NOT true
  AND (id IN (SELECT schedule_id FROM open)
       OR (SELECT count(*) FROM open) < $1 AND account_id NOT IN (SELECT account_id FROM open))
ORDER BY next_run_at, id LIMIT 1;

-- name: seconds_to_next
SELECT extract(epoch FROM min(greatest(next_run_at, retry_at)) - now())::float8 FROM leadline.schedules WHERE NOT paused;

-- name: in_old_zone
-- $1 is the zone of those who have none.
SELECT schedules.id, zone FROM leadline.schedules
JOIN leadline.accounts ON accounts.id = account_id LEFT JOIN leadline.client_profiles AS client USING (client_tag),
coalesce(accounts.time_zone, client.time_zone, $1) AS zone
WHERE NOT zone_fixed AND schedules.time_zone <> zone AND (retry_at > now()) IS NOT true;

-- name: set_zone
UPDATE leadline.schedules SET time_zone = $2, next_run_at = $3 WHERE id = $1;
