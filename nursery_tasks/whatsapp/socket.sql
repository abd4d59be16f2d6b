-- name: register
INSERT INTO leadline.instances (name) VALUES ($1)
ON CONFLICT (name) DO UPDATE SET link = 'connecting', link_detail = ''
RETURNING floor(extract(epoch FROM first_seen_at))::float8;

-- name: record_link
UPDATE leadline.instances
SET link = $2, link_detail = $3, last_event_at = coalesce(to_timestamp($4), last_event_at)
WHERE name = $1;

-- name: store
INSERT INTO leadline.inbox (instance, message_id, message) VALUES ($1, $2, $3)
ON CONFLICT DO NOTHING
RETURNING pg_notify('leadline', 'inbox');

-- name: known_ids
SELECT message_id FROM leadline.inbox WHERE instance = $1 AND message_id = ANY ($2::text[]);
