ALTER TABLE leadline.outbox
    -- A sent file, from a gateway whose yes does not show that WhatsApp took it.
    ADD awaits_receipt boolean NOT NULL DEFAULT false,
    -- Its recipient lost access. A try that has begun may end, but no other follows.
    ADD recalled boolean NOT NULL DEFAULT false;
CREATE INDEX ON leadline.outbox (instance, due_at) WHERE awaits_receipt;

-- A file with no receipt is on its way only until its recipient writes: a phone that is on would have sent one.
CREATE OR REPLACE VIEW leadline.deliveries AS
SELECT id AS order_id,
       delivered_at IS NOT NULL OR EXISTS (
           SELECT FROM leadline.outbox WHERE file_id = orders.file_id AND state = 'sent' AND NOT awaits_receipt
       ) AS sent,
       (file_id IS NOT NULL AND (watched_until > now()) IS true) OR EXISTS (
           SELECT FROM leadline.outbox WHERE file_id = orders.file_id AND (
               state IN ('waiting', 'sending', 'unsure')
               OR (awaits_receipt AND tried_at > (SELECT seen_at FROM leadline.accounts WHERE id = orders.account_id))
           )
       ) AS on_its_way
FROM leadline.orders;
