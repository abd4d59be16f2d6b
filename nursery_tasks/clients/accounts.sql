-- name: owners
-- The oldest comes first and is the one that survives a merge.
SELECT DISTINCT account_id FROM leadline.aliases
WHERE alias = ANY ($1::text[] || ARRAY(SELECT leadline.other_alias(unnest($1::text[])))) ORDER BY account_id;

-- name: create
INSERT INTO leadline.accounts DEFAULT VALUES RETURNING id;

-- name: absorb
-- Moves everything of account $2 to account $1.
WITH moved_handover AS (
    UPDATE leadline.handovers SET account_id = $1
    WHERE account_id = $2 AND NOT EXISTS (SELECT FROM leadline.handovers WHERE account_id = $1)
), moved_lines AS (
    UPDATE leadline.handover_lines SET account_id = $1 WHERE account_id = $2
), moved_orders AS (
    UPDATE leadline.orders SET account_id = $1 WHERE account_id = $2
), moved_schedules AS (
    UPDATE leadline.schedules SET account_id = $1 WHERE account_id = $2
), moved_ledger AS (
    UPDATE leadline.ledger SET account_id = $1 WHERE account_id = $2
)
UPDATE leadline.aliases SET account_id = $1 WHERE account_id = $2;

-- name: delete
DELETE FROM leadline.accounts WHERE id = $1
RETURNING code_id, blocked, daily_limit, time_zone, session, seen_at;

-- name: inherit
-- The later conversation goes on, but a lock, a block or a code still in force on either alias holds.
UPDATE leadline.accounts
SET code_id = (
        SELECT codes.id FROM leadline.access_codes AS codes WHERE codes.id IN (code_id, $2)
        ORDER BY codes.revoked_at IS NULL DESC, codes.id DESC LIMIT 1
    ),
    blocked = blocked OR $3,
    daily_limit = coalesce(daily_limit, $4), time_zone = coalesce(time_zone, $5),
    session = CASE WHEN seen_at < $7 THEN $6::jsonb ELSE session END || jsonb_build_object(
        'locked_until', greatest((session->'locked_until')::float8, ($6->'locked_until')::float8, 0)
    )
WHERE id = $1;

-- name: touch
WITH added AS (
    INSERT INTO leadline.aliases (alias, account_id, inferred)
    SELECT DISTINCT alias, $1::bigint, leadline.is_inferred(alias, $2) FROM unnest($2::text[]) AS alias
    ON CONFLICT (alias) DO UPDATE SET inferred = excluded.inferred WHERE aliases.inferred <> excluded.inferred
)
UPDATE leadline.accounts SET seen_at = now(), name = coalesce(nullif($3, ''), name)
WHERE id = $1
RETURNING {account}, $2 || ARRAY(SELECT alias FROM leadline.aliases WHERE account_id = $1) AS aliases;

-- name: lock
SELECT FROM leadline.accounts WHERE id = $1 FOR NO KEY UPDATE;

-- name: read
SELECT {account}, ARRAY(SELECT alias FROM leadline.aliases WHERE account_id = $1) AS aliases
FROM leadline.accounts WHERE id = $1;

-- name: account
id, blocked, daily_limit,
coalesce(time_zone, (
    SELECT client.time_zone FROM leadline.client_profiles AS client JOIN leadline.access_codes USING (client_tag)
    WHERE access_codes.id = code_id
)) AS time_zone,
EXISTS (SELECT FROM leadline.access_codes WHERE id = code_id AND revoked_at IS NULL {lock}) AS has_code,
(SELECT client_tag FROM leadline.access_codes WHERE id = code_id) AS client_tag

-- name: phone
-- Of the row `accounts`, as WhatsApp spells it.
SELECT '+' || split_part(min(alias), '@', 1) FROM leadline.aliases
WHERE aliases.account_id = accounts.id AND alias LIKE '%@c.us' AND NOT inferred

-- name: known_aliases
SELECT alias FROM leadline.aliases
WHERE account_id IN (SELECT account_id FROM leadline.aliases WHERE alias = ANY ($1::text[]));

-- name: own_spelling
SELECT alias FROM leadline.aliases WHERE alias IN ($1, leadline.other_alias($1))
ORDER BY inferred, alias <> $1 LIMIT 1;

-- name: redeem
WITH used AS (
    UPDATE leadline.access_codes SET used_at = now()
    WHERE id = (
        SELECT id FROM leadline.access_codes
        WHERE hash = ANY ($2::bytea[]) AND used_at IS NULL AND revoked_at IS NULL
          AND (expires_at IS NULL OR expires_at > now())
        LIMIT 1 FOR UPDATE
    )
    RETURNING id
)
UPDATE leadline.accounts SET code_id = used.id FROM used WHERE accounts.id = $1 RETURNING true;
