-- name: claim
-- Up to $1 sites under token $2 for $3 seconds. Retries that are due go first: the queue may never be empty.
WITH retries AS MATERIALIZED (
    SELECT id, false AS was_queued FROM leadline.sites
    WHERE status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity' AND leadline_due_at <= now()
    ORDER BY leadline_due_at LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED
), queued AS MATERIALIZED (
    SELECT id, true AS was_queued FROM leadline.sites WHERE status = 'auto_queued'
    ORDER BY id LIMIT $1 - (SELECT count(*) FROM retries) FOR NO KEY UPDATE SKIP LOCKED
)
UPDATE leadline.sites
SET status = 'auto_processing', leadline_claim = $2, leadline_due_at = now() + make_interval(secs => $3),
    leadline_attempts = CASE WHEN status = 'auto_queued' THEN 1 ELSE coalesce(leadline_attempts, 0) + 1 END
WHERE id = ANY (ARRAY(SELECT id FROM retries UNION ALL SELECT id FROM queued))
RETURNING id, leadline_claim, website::text, leadline_attempts, id IN (SELECT id FROM queued);

-- name: settle
-- $3 is the new status. After an error, $4 is the seconds to the next attempt, or NULL for none.
-- The attempt counts only if $9.
UPDATE leadline.sites
SET status = CASE WHEN $3::text = 'auto_error' THEN 'auto_error' ELSE 'auto_completed' END,
    leadline_due_at = CASE WHEN $3 = 'auto_error' THEN coalesce(now() + make_interval(secs => $4), 'infinity') END,
    leadline_claim = NULL, api_status = $5, leadline_email = $6, leadline_findings = $7, leadline_read_at = $8,
    leadline_attempts = leadline_attempts - (NOT $9)::integer
WHERE id = $1::bigint AND leadline_claim = $2 AND status IN ('auto_processing', 'auto_error')
RETURNING id;

-- name: hand_back
UPDATE leadline.sites
SET status = CASE WHEN $3 THEN 'auto_queued' ELSE 'auto_error' END,
    leadline_claim = NULL, leadline_attempts = leadline_attempts - 1, leadline_due_at = now()
WHERE id = $1::bigint AND leadline_claim = $2 AND status IN ('auto_processing', 'auto_error');
