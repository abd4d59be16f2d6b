-- name: has_open_order
-- Of the schedule $1, or of the account $2.
SELECT EXISTS (SELECT FROM leadline.orders WHERE finished_at IS NULL AND (schedule_id = $1 OR account_id = $2));

-- name: record
-- Schedule $1 keeps its last $5 runs.
WITH marked AS (
    UPDATE leadline.orders SET schedule_id = $1 WHERE id = $3
), dropped AS (
    DELETE FROM leadline.schedule_runs
    WHERE id IN (SELECT id FROM leadline.schedule_runs WHERE schedule_id = $1 ORDER BY id DESC OFFSET $5 - 1)
)
INSERT INTO leadline.schedule_runs (schedule_id, due_at, order_id, skipped) VALUES ($1, $2, $3, $4);

-- name: announce_skipped
-- The event finds its run by the client and the transaction's time, which both rows hold.
SELECT leadline.announce('schedule.skipped', $1, NULL, NULL);

-- name: move_on
UPDATE leadline.schedules SET next_run_at = $2, waiting_for = NULL, retry_at = NULL WHERE id = $1;

-- name: wait
-- Returns whether its wait passes a day with this try.
UPDATE leadline.schedules SET waiting_for = $2, retry_at = now() + make_interval(secs => $3)
FROM (SELECT coalesce(retry_at, next_run_at) AS before FROM leadline.schedules WHERE id = $1) AS old
WHERE id = $1
RETURNING tstzrange(least(before, retry_at), retry_at, '(]') @> next_run_at + interval '24 hours';
