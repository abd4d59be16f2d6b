-- name: delay
UPDATE leadline.outbox SET due_at = clock_timestamp() + make_interval(secs => $2) WHERE message_id = $1;

-- name: drop_unsent
DELETE FROM leadline.outbox WHERE instance = $1 AND chat = $2 AND text = $3 AND state = 'waiting';
