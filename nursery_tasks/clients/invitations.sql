-- name: invite
INSERT INTO leadline.access_codes (hash, client_tag, expires_at)
VALUES ($1, $2, now() + make_interval(days => $3))
RETURNING id;

-- name: open
SELECT id, created_at, expires_at FROM leadline.access_codes
WHERE client_tag = $1 AND id > $2 AND used_at IS NULL AND revoked_at IS NULL AND (expires_at <= now()) IS NOT true
ORDER BY id LIMIT $3;

-- name: members
SELECT accounts.id AS account, codes.id AS invitation, accounts.name, blocked, revoked_at IS NOT NULL AS revoked, seen_at,
       daily_limit, coalesce(accounts.time_zone, client.time_zone) AS time_zone, ({phone}) AS phone,
       ARRAY(SELECT alias FROM leadline.aliases WHERE account_id = accounts.id) AS aliases
FROM leadline.access_codes AS codes JOIN leadline.accounts ON code_id = codes.id
LEFT JOIN leadline.client_profiles AS client USING (client_tag)
WHERE client_tag = $1 AND codes.id > $2 ORDER BY codes.id LIMIT $3;
