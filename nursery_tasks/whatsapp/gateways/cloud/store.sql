-- name: store_status
INSERT INTO leadline.statuses AS known (instance, gateway_id, message_id, rank, ack) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (instance, gateway_id) DO UPDATE
SET rank = $4, ack = $5, message_id = coalesce($3, known.message_id), received_at = now()
WHERE known.rank < $4
RETURNING pg_notify('leadline', 'statuses:' || $1);

-- name: note_event
UPDATE leadline.instances SET last_event_at = now() WHERE name = ANY ($1::text[]);

-- name: next_status
-- A daemon can die between acting on a failure and clearing it. Acted on again, it would fail the next try,
-- and the message would go twice. So it is stale once the message is back in line or has been tried again.
SELECT statuses.gateway_id, statuses.message_id, rank, ack,
       rank = 2 AND EXISTS (
           SELECT FROM leadline.outbox
           WHERE (outbox.message_id = statuses.message_id OR outbox.gateway_id = statuses.gateway_id)
             AND (state = 'waiting' OR begun_at > received_at)
       ) AS stale
FROM leadline.statuses
WHERE instance = $1 AND ack IS NOT NULL
ORDER BY received_at LIMIT 1;

-- name: clear_status
UPDATE leadline.statuses SET ack = NULL WHERE instance = $1 AND gateway_id = $2 AND rank = $3;
