-- What became of each order's file. The outbox is pruned, so `delivered_at` is the lasting record of a send.
CREATE VIEW leadline.deliveries AS
SELECT id AS order_id,
       delivered_at IS NOT NULL
           OR EXISTS (SELECT FROM leadline.outbox WHERE file_id = orders.file_id AND state = 'sent') AS sent,
       EXISTS (
           SELECT FROM leadline.outbox WHERE file_id = orders.file_id AND state IN ('waiting', 'sending', 'unsure')
       ) AS on_its_way
FROM leadline.orders;
