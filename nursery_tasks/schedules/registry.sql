-- name: select
SELECT schedules.*, last.* FROM leadline.schedules LEFT JOIN LATERAL (
    SELECT ran_at, due_at, order_id, skipped, state, leads, ending, receipt
    FROM leadline.schedule_runs AS runs LEFT JOIN leadline.orders ON orders.id = order_id
    WHERE runs.schedule_id = schedules.id ORDER BY runs.id DESC LIMIT 1
) AS last ON true
WHERE ($1::text IS NULL OR client_tag = $1) AND ($2::bigint IS NULL OR account_id = $2)

-- name: runs
SELECT ran_at, due_at, order_id, skipped, state, leads, ending, receipt
FROM leadline.schedule_runs AS runs LEFT JOIN leadline.orders ON orders.id = order_id
WHERE runs.schedule_id = $1 ORDER BY runs.id DESC LIMIT $2;

-- name: skipped_at
SELECT schedule_id, due_at, skipped FROM leadline.schedule_runs JOIN leadline.schedules ON schedules.id = schedule_id
WHERE client_tag IS NOT DISTINCT FROM $1 AND ran_at = $2 AND skipped IS NOT NULL;

-- name: same
SELECT id FROM leadline.schedules
WHERE (account_id, origin, request, cron, stride, time_zone) = ($1, $2, $3, $4, $5, $6)
  AND client_tag IS NOT DISTINCT FROM $7 AND max_calls IS NOT DISTINCT FROM $8;

-- name: add
INSERT INTO leadline.schedules (
    account_id, origin, request, cron, stride, time_zone, client_tag, max_calls,
    instance, chat, language, zone_fixed, next_run_at
)
SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13
WHERE (SELECT count(*) FROM leadline.schedules WHERE account_id = $1) < $14
RETURNING id, pg_notify('leadline', 'schedules');

-- name: change
UPDATE leadline.schedules
SET (request, cron, stride, time_zone, zone_fixed, max_calls, next_run_at) = ($2, $3, $4, $5, $6, $7, $8),
    waiting_for = CASE WHEN next_run_at = $8 THEN waiting_for END, retry_at = NULL
WHERE id = $1
RETURNING pg_notify('leadline', 'schedules');

-- name: lock
SELECT FROM leadline.schedules WHERE id = $1 FOR UPDATE;

-- name: pause
UPDATE leadline.schedules SET paused = true, waiting_for = NULL, retry_at = NULL WHERE id = $1;

-- name: resume
UPDATE leadline.schedules SET paused = false, next_run_at = $2 WHERE id = $1
RETURNING pg_notify('leadline', 'schedules');

-- name: remove
DELETE FROM leadline.schedules WHERE id = $1;

-- name: counts
SELECT count(*) FILTER (WHERE NOT paused AND waiting_for IS NULL) AS active,
       count(*) FILTER (WHERE NOT paused AND waiting_for IS NOT NULL) AS waiting,
       count(*) FILTER (WHERE paused) AS paused,
       min(next_run_at) FILTER (WHERE NOT paused AND waiting_for IS NULL) AS next_run_at
FROM leadline.schedules;
