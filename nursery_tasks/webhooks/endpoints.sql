-- name: list
-- The endpoint $1, or those of client $2, or all. $3 is every type of event.
SELECT id, client_tag AS client, url, coalesce(events, $3) AS events, batch, header_name AS header,
       CASE WHEN disabled THEN 'disabled' WHEN failing_since IS NOT NULL THEN 'failing' ELSE 'active' END AS state,
       error, failing_since, delivered, delivered_at, waiting, given_up, created_at
FROM leadline.webhooks, LATERAL (
    SELECT count(due_at) AS waiting, count(*) - count(due_at) AS given_up
    FROM leadline.webhook_events WHERE webhook_id = webhooks.id
) AS counts
WHERE id = coalesce($1, id) AND ($2::text IS NULL OR client_tag = $2)
ORDER BY id;

-- name: count
SELECT count(*), count(*) FILTER (WHERE client_tag IS NOT DISTINCT FROM $1) FROM leadline.webhooks;

-- name: twin
SELECT other.id FROM leadline.webhooks AS this JOIN leadline.webhooks AS other USING (url)
WHERE this.id = $1 AND other.id <> $1
  AND (this.client_tag = other.client_tag) IS NOT false AND (this.events && other.events) IS NOT false
LIMIT 1;

-- name: add
INSERT INTO leadline.webhooks (client_tag, url, events, batch, header_name, header_value, secret)
SELECT $1, url, events, batch, header_name, header_value, secret FROM jsonb_populate_record(NULL::leadline.webhooks, $2)
RETURNING id;

-- name: change
UPDATE leadline.webhooks SET (url, events, batch, header_name, header_value) = (
    SELECT url, events, batch, header_name, header_value FROM jsonb_populate_record(webhooks, $2)
) WHERE id = $1;

-- name: renew_secret
UPDATE leadline.webhooks SET old_secret = secret, old_secret_until = now() + interval '1 day', secret = $2 WHERE id = $1;

-- name: resume
-- The endpoint $1, or all.
UPDATE leadline.webhooks SET disabled = false, failures = 0, paused_until = NULL WHERE id = coalesce($1, id)
RETURNING pg_notify('leadline', 'webhooks');

-- name: remove
DELETE FROM leadline.webhooks WHERE id = $1;

-- name: receiver
SELECT url, array_remove(ARRAY[secret, CASE WHEN old_secret_until > now() THEN old_secret END], NULL) AS secrets,
       CASE WHEN header_name IS NULL THEN '{}' ELSE jsonb_build_object(header_name, header_value) END AS header
FROM leadline.webhooks WHERE id = $1;
