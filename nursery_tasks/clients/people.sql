-- name: list
-- Of the client $1, or everybody who has had a code, an order or a block.
SELECT accounts.id AS account, name, client_tag AS client, phone,
       CASE WHEN blocked THEN 'blocked' WHEN revoked_at IS NOT NULL THEN 'revoked'
            WHEN code_id IS NOT NULL THEN 'invited' ELSE 'uninvited' END AS access,
       orders, seen_at
FROM leadline.accounts LEFT JOIN leadline.access_codes ON access_codes.id = code_id,
LATERAL (SELECT count(*) AS orders FROM leadline.orders WHERE account_id = accounts.id) AS placed,
LATERAL (
    SELECT count(*) FILTER (WHERE alias !~ '^(shell|client):') AS aliases,
           '+' || split_part((array_agg(alias ORDER BY inferred, alias) FILTER (WHERE alias LIKE '%@c.us'))[1], '@', 1) AS phone
    FROM leadline.aliases WHERE account_id = accounts.id
) AS known
WHERE aliases > 0 AND (code_id IS NOT NULL OR blocked OR orders > 0) AND ($1::text IS NULL OR client_tag = $1)
ORDER BY client_tag, accounts.id;

-- name: lock
SELECT id FROM leadline.accounts
WHERE id IN (SELECT account_id FROM leadline.aliases WHERE alias = ANY ($1::text[])) ORDER BY id FOR UPDATE;

-- name: erase_messages
-- Of the aliases $1. What the admins $3 wrote or were told goes too, where it matches $2.
WITH unread AS (
    UPDATE leadline.inbox SET message = NULL WHERE message->'aliases' ?| $1::text[] RETURNING id
), said AS (
    DELETE FROM leadline.outbox WHERE chat = ANY ($1) RETURNING message_id, gateway_id
), told AS (
    -- Line by line: the others may be about other people, and still to be sent.
    UPDATE leadline.outbox SET text = regexp_replace(text, '[^\n]*' || $2 || '[^\n]*', '(about a forgotten person)', 'g')
    WHERE chat <> ALL ($1) AND (chat = ANY ($3::text[]) OR chat LIKE '%@g.us') AND text ~ $2
), statuses AS (
    DELETE FROM leadline.statuses
    WHERE gateway_id IN (SELECT gateway_id FROM said) OR message_id IN (SELECT message_id FROM said)
), commands AS (
    UPDATE leadline.admin_commands
    SET admin = CASE WHEN admin = ANY ($1) THEN 'forgotten' ELSE admin END,
        command = CASE WHEN command ~ $2 THEN '(about a forgotten person)' ELSE command END
    WHERE admin = ANY ($1) OR command ~ $2
), incidents AS (
    DELETE FROM leadline.incidents WHERE text ~ $2
), paced AS (
    -- A pace that version 0.1 stored has whole numbers. The calls still count.
    UPDATE leadline.instances SET pace = regexp_replace(pace::text, '"' || $2 || '(@c\.us)?"', '""', 'g')::jsonb
    WHERE pace::text ~ $2
), lists AS (
    DELETE FROM leadline.suppression_lists WHERE alias = ANY ($1) RETURNING id
)
SELECT (SELECT count(*) FROM unread) + (SELECT count(*) FROM said) AS messages, (SELECT count(*) FROM lists) AS lists;

-- name: erase_from_orders
-- A pin is an area with no label, and may be their home. A client keeps its files.
WITH aliases AS (
    DELETE FROM leadline.aliases WHERE account_id = $1
), schedules AS (
    DELETE FROM leadline.schedules WHERE account_id = $1
), pages AS (
    DELETE FROM leadline.order_pages WHERE order_id IN (SELECT id FROM leadline.orders WHERE account_id = $1)
), files AS (
    DELETE FROM leadline.files
    WHERE id IN (SELECT file_id FROM leadline.orders WHERE account_id = $1 AND client_tag IS NULL)
)
UPDATE leadline.orders
SET chat = '', request = request || jsonb_build_object('areas', jsonb_path_query_array(request, '$.areas[*] ? (@.label != "")'))
WHERE account_id = $1
RETURNING pg_notify('leadline', 'sessions');
