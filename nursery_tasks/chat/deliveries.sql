-- name: give_up_on_receipts
-- As long as a file may wait to be sent. It is not sent again, and a later receipt still counts.
UPDATE leadline.outbox SET state = 'unknown', awaits_receipt = false, error = 'no receipt came', fault = 'unknown'
WHERE awaits_receipt AND tried_at < now() - make_interval(secs => $1);

-- name: sent
SELECT ARRAY(
    SELECT id FROM leadline.orders JOIN leadline.deliveries ON order_id = id
    WHERE file_id IS NOT NULL AND delivered_at IS NULL AND sent
);

-- name: refused_since
-- WhatsApp can refuse a file after the gateway took it. Older deliveries stand: their rows may be pruned.
SELECT ARRAY(
    SELECT orders.id FROM leadline.orders JOIN leadline.outbox AS refused USING (file_id)
    WHERE refused.error IS NOT NULL AND refused.state <> 'sent'
      AND orders.delivered_at > greatest(refused.queued_at, now() - interval '6 days')
      AND NOT EXISTS (SELECT FROM leadline.outbox WHERE outbox.file_id = orders.file_id AND outbox.state = 'sent')
);

-- name: undelivered
-- Orders whose file has failed, expired or been lost sight of on every try.
SELECT id, instance, chat, language, request, EXISTS (
    SELECT FROM leadline.outbox WHERE outbox.file_id = orders.file_id AND (fault = 'restricted' OR recalled)
) AS silent
FROM leadline.orders JOIN leadline.deliveries ON order_id = id
WHERE origin = 'chat' AND file_id IS NOT NULL AND delivered_at IS NULL AND charged AND state = 'done'
  AND NOT (sent OR on_its_way) AND NOT EXISTS (SELECT FROM leadline.outbox WHERE outbox.file_id = orders.file_id AND awaits_receipt)
FOR NO KEY UPDATE OF orders;

-- name: lock_open_orders
SELECT id FROM leadline.orders WHERE account_id = $1 AND finished_at IS NULL ORDER BY id FOR NO KEY UPDATE;

-- name: recall
-- Even a sent message can come back to be tried again, until it has reached the phone.
UPDATE leadline.outbox
SET recalled = true, held = false,
    state = CASE WHEN state = 'waiting' THEN 'withdrawn' ELSE state END,
    text = CASE WHEN confidential THEN '' ELSE text END
WHERE delivered_at IS NULL AND chat IN (
    SELECT alias FROM leadline.aliases WHERE account_id = $1 UNION SELECT chat FROM leadline.orders WHERE account_id = $1
);

-- name: recalled_orders
SELECT ARRAY(
    SELECT id FROM leadline.orders JOIN leadline.deliveries ON order_id = id
    WHERE account_id = $1 AND charged AND NOT (sent OR on_its_way)
      AND EXISTS (SELECT FROM leadline.outbox WHERE outbox.file_id = orders.file_id AND recalled)
);
