-- name: create
-- Of the unused links, only the latest $4 stay.
WITH dropped AS (
    DELETE FROM leadline.console_sessions WHERE id IN (
        SELECT id FROM leadline.console_sessions WHERE signed_in_at IS NULL ORDER BY id DESC OFFSET $4 - 1
    )
)
INSERT INTO leadline.console_sessions (digest, asked_from, expires_at) VALUES ($1, $2, now() + $3)
RETURNING id, expires_at;

-- name: sign_in
UPDATE leadline.console_sessions SET digest = $2, signed_in_at = now(), expires_at = now() + $3
WHERE digest = $1 AND signed_in_at IS NULL AND expires_at > now() RETURNING id;

-- name: identify
SELECT id, flash FROM leadline.console_sessions WHERE digest = $1 AND signed_in_at IS NOT NULL AND expires_at > now();

-- name: set_flash
UPDATE leadline.console_sessions SET flash = $2 WHERE id = $1;

-- name: list
SELECT id, asked_from, created_at, signed_in_at, expires_at FROM leadline.console_sessions
WHERE expires_at > now() ORDER BY id DESC LIMIT 1000;

-- name: revoke
-- The session $1, or all.
DELETE FROM leadline.console_sessions WHERE expires_at > now() AND ($1::bigint IS NULL OR id = $1) RETURNING id;
