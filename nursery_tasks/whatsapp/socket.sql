-- name: register
INSERT INTO leadline.instances (name) VALUES ($1)
ON CONFLICT (name) DO UPDATE SET link = 'connecting', link_detail = ''
RETURNING floor(extract(epoch FROM first_seen_at))::float8;

-- name: record_link
UPDATE leadline.instances
SET link = $2, link_detail = $3, last_event_at = coalesce(to_timestamp($4), last_event_at)
WHERE name = $1;

-- name: store
-- Rows are numbered in the order of the list $2.
INSERT INTO leadline.inbox (instance, message_id, message)
SELECT $1, message->>'id', message FROM jsonb_array_elements($2) WITH ORDINALITY AS given (message, position)
ORDER BY position
ON CONFLICT DO NOTHING
RETURNING pg_notify('leadline', 'inbox');
