-- name: seconds_to_next_retry
SELECT extract(epoch FROM min(leadline_due_at) - clock_timestamp())::float8
FROM {table}
WHERE status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity'
  AND leadline_due_at > now() - interval '1 second';

-- name: renew
-- Extends the leases on ids $1 with tokens $2, and returns the claims that are still good.
-- A row that was rescued but not yet claimed again is taken back, so its call is not paid for twice.
-- A locked row is being settled, and waiting for it could deadlock.
WITH held AS MATERIALIZED (
    SELECT id, leadline_claim FROM {table}
    WHERE id = ANY ($1::bigint[]) AND leadline_claim = ANY ($2::uuid[])
      AND status IN ('auto_processing', 'auto_error')
), renewed AS (
    UPDATE {table}
    SET status = 'auto_processing', leadline_due_at = now() + make_interval(secs => $3)
    WHERE id = ANY (ARRAY(
        SELECT id FROM {table}
        WHERE id = ANY ($1) AND leadline_claim = ANY ($2) AND status IN ('auto_processing', 'auto_error')
        FOR NO KEY UPDATE SKIP LOCKED
    ))
)
SELECT id, leadline_claim FROM held;

-- name: rescue
-- Frees the rows of dead workers, except under our own tokens $1. $2 is the most attempts.
-- A row with no token was taken by a worker that knows no leases: it gets one of $3 seconds. Not the ids $4.
WITH stuck AS MATERIALIZED (
    SELECT id, leadline_claim IS NULL AS unleased FROM {table}
    WHERE status = 'auto_processing' AND id <> ALL ($4::bigint[])
      AND (leadline_claim IS NULL OR (leadline_due_at < now() AND leadline_claim <> ALL ($1::uuid[])))
    LIMIT 5000
    FOR NO KEY UPDATE SKIP LOCKED
), given_grace AS (
    UPDATE {table}
    SET leadline_claim = gen_random_uuid(), leadline_due_at = now() + make_interval(secs => $3)
    WHERE id = ANY (ARRAY(SELECT id FROM stuck WHERE unleased))
)
UPDATE {table}
SET status = 'auto_error',
    api_status = 'Lease expired: its worker stopped answering',
    leadline_due_at = CASE WHEN leadline_attempts >= $2 THEN 'infinity' ELSE now() END
WHERE id = ANY (ARRAY(SELECT id FROM stuck WHERE NOT unleased))
RETURNING id;

-- name: expired
SELECT id FROM {table}
WHERE status = 'auto_processing' AND (leadline_claim IS NULL OR leadline_due_at < now()) AND id <> ALL ($1::bigint[])
LIMIT $2;

-- name: set_status
UPDATE {table} SET status = $2 WHERE id = $1::bigint;
