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
    SELECT FROM leadline.outbox WHERE outbox.file_id = orders.file_id AND fault = 'restricted'
) AS restricted
FROM leadline.orders JOIN leadline.deliveries ON order_id = id
WHERE origin = 'chat' AND file_id IS NOT NULL AND charged AND state = 'done' AND NOT (sent OR on_its_way)
  AND NOT EXISTS (SELECT FROM leadline.outbox WHERE outbox.file_id = orders.file_id AND awaits_receipt)
FOR NO KEY UPDATE OF orders;
