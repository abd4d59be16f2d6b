-- name: answer
WITH forgotten AS (
    DELETE FROM leadline.daemons WHERE id IN (
        SELECT id FROM leadline.daemons WHERE id <> $1 AND seen_at < now() - interval '1 hour'
        FOR UPDATE SKIP LOCKED
    )
)
INSERT INTO leadline.daemons (id, report) VALUES ($1, $2)
ON CONFLICT (id) DO UPDATE SET report = $2, seen_at = now();

-- name: leave
DELETE FROM leadline.daemons WHERE id = $1;

-- name: read
SELECT report, seen_at >= $1 AS answered,
       extract(epoch FROM now() - started_at)::float8 AS seconds_up,
       extract(epoch FROM now() - seen_at)::float8 AS seconds_since_report
FROM leadline.daemons WHERE seen_at > now() - interval '2 minutes' ORDER BY started_at LIMIT 100;
