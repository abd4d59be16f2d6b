-- name: in_force
SELECT EXISTS (SELECT FROM leadline.handovers WHERE account_id = $1 AND ends_at > now());

-- name: keep
-- Begins the handover of account $1, or moves its end on. $6: it was the person who wrote.
INSERT INTO leadline.handovers AS old (account_id, instance, chat, language, ends_at, waiting_since)
VALUES ($1, $2, $3, $4, now() + make_interval(mins => $5), CASE WHEN $6 THEN now() END)
ON CONFLICT (account_id) DO UPDATE
SET instance = $2, chat = $3, language = $4, ends_at = excluded.ends_at,
    waiting_since = CASE WHEN $6 THEN coalesce(old.waiting_since, now()) END,
    told_of_limit = old.told_of_limit AND $6;

-- name: add_line
INSERT INTO leadline.handover_lines (account_id, text)
SELECT $1, $2 WHERE $3 > (
    SELECT count(*) FROM leadline.handover_lines
    WHERE account_id = $1 AND (told_at IS NULL OR (NOT answered AND written_at > now() - interval '1 hour'))
)
RETURNING true;

-- name: note_limit
UPDATE leadline.handovers SET told_of_limit = $2 WHERE account_id = $1 AND told_of_limit <> $2 RETURNING true;

-- name: answered
UPDATE leadline.handover_lines SET answered = true WHERE account_id = $1 AND NOT answered;

-- name: address
-- Where account $1 was last spoken to. Its row is held, so that a block cannot slip in before the message.
SELECT blocked, session, known.instance, known.chat,
       (SELECT client_tag FROM leadline.access_codes WHERE id = code_id) AS client_tag
FROM leadline.accounts LEFT JOIN LATERAL (
    SELECT instance, chat FROM (
        SELECT instance, chat, 'infinity'::timestamptz AS at FROM leadline.handovers WHERE account_id = $1
        UNION ALL
        SELECT instance, chat, queued_at FROM leadline.outbox
        WHERE chat IN (SELECT alias FROM leadline.aliases WHERE account_id = $1)
        UNION ALL
        SELECT instance, chat, created_at FROM leadline.orders WHERE account_id = $1 AND origin = 'chat'
    ) AS places ORDER BY at DESC LIMIT 1
) AS known ON true
WHERE id = $1 FOR NO KEY UPDATE OF accounts;

-- name: end
DELETE FROM leadline.handovers WHERE account_id = $1 RETURNING instance, chat, language;

-- name: end_quiet
DELETE FROM leadline.handovers WHERE account_id IN (
    SELECT account_id FROM leadline.handovers WHERE ends_at <= now() LIMIT 100 FOR UPDATE SKIP LOCKED
)
RETURNING account_id, instance, chat, language, waiting_since IS NOT NULL AS unanswered;

-- name: untold
-- None while the admins have had $1 messages within a minute. Everybody's first line goes before anybody's second.
SELECT lines.id, account_id, text, name, ({phone}) AS phone
FROM leadline.handover_lines AS lines JOIN leadline.accounts ON accounts.id = account_id
WHERE told_at IS NULL AND NOT blocked AND $1 > (
    SELECT count(DISTINCT told_at) FROM leadline.handover_lines WHERE told_at > now() - interval '1 minute'
)
ORDER BY row_number() OVER (PARTITION BY account_id ORDER BY lines.id), lines.id LIMIT 30;

-- name: told
UPDATE leadline.handover_lines SET told_at = now(), text = '' WHERE id = ANY ($1::bigint[]);

-- name: note_message
-- Keeps the latest $4 of a chat.
WITH oldest AS (
    DELETE FROM leadline.handover_messages WHERE id IN (
        SELECT id FROM leadline.handover_messages WHERE account_id = $1 ORDER BY id DESC OFFSET $4 - 1
    )
)
INSERT INTO leadline.handover_messages (account_id, text, sent_as)
SELECT account_id, $2, $3 FROM leadline.handovers WHERE account_id = $1;

-- name: messages
SELECT said.text, written_at, sent_as IS NOT NULL AS by_admin,
       CASE WHEN delivered_at IS NOT NULL THEN 'delivered' ELSE state END AS state, error
FROM leadline.handover_messages AS said LEFT JOIN leadline.outbox ON message_id = sent_as
WHERE said.account_id = $1 ORDER BY said.id;
