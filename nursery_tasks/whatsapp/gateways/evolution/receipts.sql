-- name: take_due
-- The pause before the next look is as long as the wait so far, up to five minutes.
UPDATE leadline.outbox SET due_at = now() + least(now() - tried_at, interval '5 minutes')
WHERE id IN (
    SELECT id FROM leadline.outbox WHERE instance = $1 AND awaits_receipt AND due_at <= now() ORDER BY due_at LIMIT $2
)
RETURNING coalesce(gateway_id, message_id) AS id;
