-- name: waits
-- The seconds until each endpoint, but for $1, has something to send.
SELECT id, extract(epoch FROM greatest(due_at, paused_until) - now())::float8
FROM leadline.webhooks, LATERAL (
    SELECT due_at FROM leadline.webhook_events WHERE webhook_id = webhooks.id AND due_at IS NOT NULL ORDER BY due_at LIMIT 1
) AS first
WHERE NOT disabled AND id <> ALL ($1::bigint[]);

-- name: next
SELECT id, message_id, type, client_tag AS client, order_id, lead_ids, flat, balance, created_at,
       now() - created_at AS age, attempts
FROM leadline.webhook_events
WHERE webhook_id = $1 AND due_at <= now()
  AND (SELECT NOT disabled AND (paused_until > now()) IS NOT true FROM leadline.webhooks WHERE id = $1)
ORDER BY due_at, id LIMIT 1;

-- name: put_off
UPDATE leadline.webhook_events SET due_at = now() + greatest((now() - created_at) / 4, '1 second') WHERE id = $1;

-- name: drop
DELETE FROM leadline.webhook_events WHERE id = $1;

-- name: delivered
WITH gone AS (DELETE FROM leadline.webhook_events WHERE id = $1 RETURNING webhook_id)
UPDATE leadline.webhooks
SET delivered = delivered + 1, delivered_at = now(), failures = 0, failing_since = NULL, error = NULL, alerted = false
WHERE id = (SELECT webhook_id FROM gone);

-- name: lock
SELECT client_tag, failures, NOT alerted AND failing_since < now() - interval '10 minutes' AS alert_is_due
FROM leadline.webhooks WHERE id = $1 FOR NO KEY UPDATE;

-- name: event_failed
UPDATE leadline.webhook_events SET attempts = $2, due_at = now() + make_interval(secs => $3), tried_at = now(), error = $4
WHERE id = $1;

-- name: endpoint_failed
UPDATE leadline.webhooks
SET failures = failures + 1, failing_since = coalesce(failing_since, now()), error = $3,
    paused_until = now() + make_interval(secs => $2), disabled = $4, alerted = alerted OR $5
WHERE id = $1;
