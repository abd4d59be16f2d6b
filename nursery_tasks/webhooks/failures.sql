-- name: failed
-- Up to $1, of the endpoint $2 and the client $3 if they are given.
SELECT message_id AS id, webhook_id AS webhook, events.client_tag AS client, type, order_id, cardinality(lead_ids) AS leads,
       events.created_at, attempts, tried_at, events.error,
       CASE WHEN due_at IS NOT NULL AND NOT disabled THEN greatest(due_at, paused_until) END AS next_try
FROM leadline.webhook_events AS events JOIN leadline.webhooks ON webhooks.id = webhook_id
WHERE tried_at IS NOT NULL AND webhook_id = coalesce($2, webhook_id) AND ($3::text IS NULL OR events.client_tag = $3)
ORDER BY events.id DESC LIMIT $1;

-- name: endpoint_of
SELECT webhook_id FROM leadline.webhook_events WHERE message_id = $1 AND tried_at IS NOT NULL;

-- name: retry
-- Each gets all its attempts again.
UPDATE leadline.webhook_events SET due_at = now(), attempts = 0
WHERE tried_at IS NOT NULL AND webhook_id = coalesce($1, webhook_id) AND message_id = coalesce($2, message_id);

-- name: count
SELECT count(*) FROM leadline.webhook_events WHERE webhook_id = coalesce($1, webhook_id);
