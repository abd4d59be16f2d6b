-- name: count
SELECT count(*) FROM leadline.api_keys WHERE client_tag IS NOT DISTINCT FROM $1 AND revoked_at IS NULL;

-- name: create
INSERT INTO leadline.api_keys (digest, begins, client_tag, name) VALUES ($1, $2, $3, $4)
RETURNING id, begins, client_tag, name, created_at, used_at, revoked_at;

-- name: list
-- Of the client $1, or of everybody.
SELECT id, begins, client_tag, name, created_at, used_at, revoked_at FROM leadline.api_keys
WHERE $1::text IS NULL OR client_tag = $1 ORDER BY id;

-- name: revoke
-- By its id $1 or its digest $2.
UPDATE leadline.api_keys SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1 OR digest = $2
RETURNING id, begins, client_tag, name, created_at, used_at, revoked_at;

-- name: identify
-- Use is noted once a minute at most, so that reading stays reading. A client may have been deleted in SQL.
WITH found AS (
    SELECT id, client_tag FROM leadline.api_keys AS keys WHERE digest = $1 AND revoked_at IS NULL
      AND (client_tag IS NULL OR EXISTS (SELECT FROM public.client_details WHERE client_tag::text = keys.client_tag))
), noted AS (
    UPDATE leadline.api_keys SET used_at = now() WHERE id = (
        SELECT id FROM leadline.api_keys
        WHERE id = (SELECT id FROM found) AND (used_at > now() - interval '1 minute') IS NOT true FOR UPDATE SKIP LOCKED
    )
)
SELECT id, client_tag,
       EXISTS (SELECT FROM leadline.client_profiles WHERE client_tag = found.client_tag AND archived_at IS NOT NULL)
FROM found;
