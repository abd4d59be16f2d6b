-- name: find
-- By account number $1 or by the aliases $2.
SELECT id FROM leadline.accounts
WHERE id = ANY ($1::bigint || ARRAY(SELECT account_id FROM leadline.aliases WHERE alias = ANY ($2::text[])));

-- name: open_orders
SELECT id FROM leadline.orders WHERE account_id = $1 AND finished_at IS NULL;

-- name: users
SELECT accounts.id, name, blocked, daily_limit, client_tag, code_id,
       coalesce(time_zone, (
           SELECT time_zone FROM leadline.client_profiles AS client WHERE client.client_tag = coalesce(
               access_codes.client_tag,
               (SELECT substr(alias, 8) FROM leadline.aliases WHERE account_id = accounts.id AND starts_with(alias, 'client:'))
           )
       )) AS time_zone,
       revoked_at IS NOT NULL AS revoked, count(*) OVER () AS total,
       (SELECT min(alias) FILTER (WHERE alias LIKE '%@c.us' AND NOT inferred) FROM leadline.aliases WHERE account_id = accounts.id)
           AS phone_id
FROM leadline.accounts LEFT JOIN leadline.access_codes ON access_codes.id = code_id
WHERE ($2::bigint IS NULL AND (code_id IS NOT NULL OR blocked
                               OR EXISTS (SELECT FROM leadline.orders WHERE account_id = accounts.id)))
   OR accounts.id = $2
ORDER BY seen_at DESC LIMIT $1;

-- name: invite
INSERT INTO leadline.access_codes (hash, client_tag, expires_at)
VALUES ($1, $2, now() + make_interval(days => $3))
RETURNING id;

-- name: lock_holders
-- The account before its code, as a message's handler takes them.
SELECT id FROM leadline.accounts
WHERE code_id IN (SELECT id FROM leadline.access_codes WHERE id = $1 OR hash = ANY ($2::bytea[]))
FOR NO KEY UPDATE;

-- name: revoke
UPDATE leadline.access_codes SET revoked_at = coalesce(revoked_at, now())
WHERE id = $1 OR hash = ANY ($2::bytea[])
RETURNING id;

-- name: quota
UPDATE leadline.accounts SET daily_limit = $2, time_zone = coalesce($3, time_zone) WHERE id = $1;

-- name: block
-- Unblocking also lifts a lock for wrong codes.
UPDATE leadline.accounts SET blocked = $2, session = session - 'locked_until' - 'wrong_codes' WHERE id = $1;
