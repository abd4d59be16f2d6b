-- name: lock_holders
-- The account before its code, as a message's handler takes them.
SELECT id FROM leadline.accounts
WHERE code_id IN (SELECT id FROM leadline.access_codes WHERE id = $1 OR hash = ANY ($2::bytea[]))
FOR NO KEY UPDATE;

-- name: revoke
UPDATE leadline.access_codes SET revoked_at = coalesce(revoked_at, now())
WHERE id = $1 OR hash = ANY ($2::bytea[])
RETURNING id;

-- name: block
-- Unblocking also lifts a lock for wrong codes.
UPDATE leadline.accounts SET blocked = $2, session = session - 'locked_until' - 'wrong_codes' WHERE id = $1;
