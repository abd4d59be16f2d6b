-- name: worth_queueing
-- Not while the same text $3 and file $4 are the last to wait for chat $2, or while $5 messages do.
SELECT count(*) FILTER (WHERE NOT held) < $5 AND NOT coalesce(bool_or(
    state = 'waiting' AND text = $3 AND file_id IS NOT DISTINCT FROM $4 AND id = last_id
), false)
FROM (
    SELECT *, max(id) OVER () AS last_id FROM leadline.outbox
    WHERE instance = $1 AND chat = $2 AND state IN ('waiting', 'sending', 'unsure')
) AS open;

-- name: enqueue
WITH queued AS (
    INSERT INTO leadline.outbox (instance, chat, priority, text, file_id, message_id, expires_at, confidential)
    SELECT $1, $2, $3, $4, $5, $6, now() + make_interval(secs => $7), $10
    WHERE NOT $8 OR ({worth_queueing})
    RETURNING message_id
)
SELECT message_id, pg_notify('leadline', 'outbox:' || $1) FROM queued;

-- name: heads
-- Each chat's oldest open message, lent the best priority of those behind it. Times are seconds from now.
-- A held file is passed over until its time is up, or its recipient has written since it was last tried.
SELECT message_id, chat, priority, state, tries,
       extract(epoch FROM queued_at - now())::float8 AS queued_at,
       extract(epoch FROM due_at - now())::float8 AS due_at,
       extract(epoch FROM expires_at - now())::float8 AS expires_at,
       extract(epoch FROM coalesce(tried_at, now()) - now())::float8 AS tried_at
FROM (
    SELECT DISTINCT ON (chat) id, message_id, chat, min(priority) OVER (PARTITION BY chat) AS priority,
           state, tries, queued_at, due_at, expires_at, tried_at
    FROM leadline.outbox
    WHERE instance = $1 AND state IN ('waiting', 'sending', 'unsure')
      AND (NOT held OR expires_at <= now() OR begun_at < (
          SELECT seen_at FROM leadline.aliases JOIN leadline.accounts ON accounts.id = account_id WHERE alias = chat
      ))
    ORDER BY chat, id
) AS heads
ORDER BY greatest(heads.due_at, now()), heads.priority > 1,
         heads.priority > 2 AND heads.queued_at > now() - make_interval(secs => $3), id
LIMIT $2;

-- name: content
SELECT chat, text, name, media_type, content
FROM leadline.outbox LEFT JOIN leadline.files ON files.id = file_id
WHERE message_id = $1;

-- name: begin
-- Marks $1 as being sent and stores the pace $3 of instance $2, as if it already had been.
WITH paced AS (
    UPDATE leadline.instances SET pace = $3, pace_saved_at = clock_timestamp() WHERE name = $2
), begun AS (
    UPDATE leadline.outbox SET state = 'sending', tries = tries + 1, tried_at = now(), begun_at = now(), held = false
    WHERE message_id = $1 AND state = 'waiting'
    RETURNING chat, text, file_id
)
SELECT chat, text, name, media_type, content FROM begun LEFT JOIN leadline.files ON files.id = file_id;

-- name: settle
-- Moves $1 on from state $4. An ack that came first has the last word. $10: how long it may be held.
-- $12: a file still needs a receipt.
WITH paced AS (
    UPDATE leadline.instances SET pace = $3, pace_saved_at = clock_timestamp() WHERE name = $2
)
UPDATE leadline.outbox
SET state = CASE WHEN recalled AND $5 = 'waiting' THEN 'withdrawn' ELSE $5 END,
    awaits_receipt = $12 AND $5 = 'sent' AND file_id IS NOT NULL,
    text = CASE WHEN confidential AND (recalled OR $5 NOT IN ('waiting', 'unsure')) THEN '' ELSE text END,
    error = CASE WHEN $5 <> 'sent' THEN coalesce($6, error) END,
    fault = CASE WHEN $5 <> 'sent' THEN coalesce($11, fault) END,
    due_at = now() + make_interval(secs => $7),
    tries = tries - $8::boolean::integer,
    tried_at = CASE WHEN $4 = 'sending' THEN now() ELSE tried_at END,
    gateway_id = coalesce(nullif($9, message_id), gateway_id),
    held = $10::float8 IS NOT NULL,
    expires_at = greatest(expires_at, queued_at + make_interval(secs => $10))
WHERE message_id = $1 AND (
    state = $4
    OR (state = 'unsure' AND $5 IN ('sent', 'failed'))
    OR ($4 = 'sent' AND state IN ('sending', 'unsure', 'unknown'))
);

-- name: confirm
UPDATE leadline.outbox
SET state = 'sent', error = NULL, fault = NULL, held = false, awaits_receipt = false,
    text = CASE WHEN confidential THEN '' ELSE text END,
    delivered_at = coalesce(delivered_at, CASE WHEN $3 THEN now() END)
WHERE instance = $1 AND (message_id = $2 OR gateway_id = $2) AND tried_at IS NOT NULL
  AND (state <> 'failed' OR $3);

-- name: find_undelivered
SELECT message_id, tries, file_id IS NOT NULL FROM leadline.outbox
WHERE instance = $1 AND (message_id = $2 OR gateway_id = $2)
  AND state IN ('sending', 'unsure', 'sent', 'unknown') AND delivered_at IS NULL
  AND NOT (confidential AND text = '');

-- name: save_pace
UPDATE leadline.instances SET pace = $2, pace_saved_at = clock_timestamp() WHERE name = $1;

-- name: recover
-- What the last owner was sending when it stopped may or may not have gone out.
WITH doubted AS (
    UPDATE leadline.outbox SET state = 'unsure', error = 'interrupted while sending', fault = 'unknown', due_at = now()
    WHERE instance = $1 AND state = 'sending'
)
INSERT INTO leadline.instances (name) VALUES ($1)
ON CONFLICT (name) DO UPDATE SET name = excluded.name
RETURNING pace, extract(epoch FROM clock_timestamp() - pace_saved_at)::float8 AS age;
