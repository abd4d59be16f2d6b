-- name: target
-- The message $1, by our id or the gateway's, in the chats $2. A confirmation ends with one of $3.
-- No row if $1 is empty.
WITH since AS (
    SELECT min(id) AS id FROM leadline.outbox WHERE (message_id = $1 OR gateway_id = $1) AND chat = ANY ($2::text[])
), confirmations AS (
    SELECT id FROM leadline.outbox
    WHERE id >= (SELECT id FROM since) AND chat = ANY ($2)
      AND EXISTS (SELECT FROM unnest($3::text[]) AS ending WHERE right(text, length(ending)) = ending)
)
SELECT CASE
    WHEN id IS NULL THEN 'UNKNOWN'
    WHEN id = (SELECT max(id) FROM confirmations) THEN 'LATEST_CONFIRMATION'
    WHEN id IN (SELECT id FROM confirmations) THEN 'OLDER_CONFIRMATION'
    ELSE 'ANOTHER_MESSAGE'
END
FROM since WHERE $1 <> '';
