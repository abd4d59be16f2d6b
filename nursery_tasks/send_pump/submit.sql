-- name: count_open
SELECT count(*) FROM leadline.outbox WHERE instance = $1 AND state IN ('waiting', 'sending', 'unsure');

-- name: standing
SELECT state, error FROM leadline.outbox WHERE message_id = $1;

-- name: withdraw
UPDATE leadline.outbox SET state = 'withdrawn' WHERE message_id = $1 AND state = 'waiting'
RETURNING true, pg_notify('leadline', 'outbox:' || instance);
