-- name: choose
-- Up to $1 sites, leaving out the ids $2. Retries that are due go first: the queue may never be empty.
WITH retries AS MATERIALIZED (
    SELECT id, false AS was_queued FROM leadline.sites
    WHERE status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity' AND leadline_due_at <= now()
      AND id <> ALL ($2::bigint[])
    ORDER BY leadline_due_at LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED
), queued AS MATERIALIZED (
    SELECT id, true AS was_queued FROM leadline.sites WHERE status = 'auto_queued' AND id <> ALL ($2)
    ORDER BY id LIMIT $1 - (SELECT count(*) FROM retries) FOR NO KEY UPDATE SKIP LOCKED
), chosen AS (
    SELECT id FROM retries UNION ALL SELECT id FROM queued
)

-- name: claim
-- Follows `choose`. Takes them under token $3 for $4 seconds.
UPDATE leadline.sites
SET status = 'auto_processing', leadline_claim = $3, leadline_due_at = now() + make_interval(secs => $4),
    leadline_attempts = CASE WHEN status = 'auto_queued' THEN 1
                             ELSE least(coalesce(leadline_attempts, 0), 30000) + 1 END
WHERE id = ANY (ARRAY(SELECT id FROM chosen))
RETURNING id, leadline_claim, website::text, leadline_attempts, id IN (SELECT id FROM queued);

-- name: settle
-- With no `retry_in`, an error is parked. With no findings, the row is handed back and keeps what it had.
UPDATE leadline.sites
SET status = given.status,
    leadline_due_at = CASE WHEN given.status = 'auto_error'
                           THEN coalesce(now() + make_interval(secs => given.retry_in), 'infinity') END,
    leadline_claim = NULL,
    leadline_attempts = leadline_attempts - given.refund::integer,
    api_status = CASE WHEN given.findings IS NULL THEN api_status ELSE given.reason END,
    leadline_email = CASE WHEN given.findings IS NULL THEN leadline_email ELSE given.email END,
    leadline_findings = coalesce(given.findings, leadline_findings),
    leadline_read_at = coalesce(given.read_at, leadline_read_at)
FROM jsonb_to_recordset($1) AS given(
    number integer, id bigint, claim uuid, status text, retry_in float8, refund boolean, reason text, email text,
    findings jsonb, read_at timestamptz
)
WHERE sites.id = given.id AND sites.id = ANY (ARRAY(SELECT (jsonb_array_elements($1)->>'id')::bigint))
  AND leadline_claim = given.claim AND sites.status IN ('auto_processing', 'auto_error')
RETURNING given.number;
