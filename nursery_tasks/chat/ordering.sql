-- name: last_order
SELECT id, state, request, calls,
       CASE WHEN state = 'waiting' THEN (
           SELECT count(*) FROM leadline.orders AS ahead
           WHERE ahead.finished_at IS NULL AND ahead.state = 'waiting' AND ahead.id <= orders.id
       ) ELSE 0 END AS place_in_line,
       (SELECT count(*) FROM leadline.order_places WHERE order_id = orders.id AND verdict = 'new') AS leads,
       plan IS DISTINCT FROM '[]' OR EXISTS (
           SELECT FROM leadline.order_places WHERE order_id = orders.id AND verdict = 'spare'
       ) AS has_more,
       EXISTS (
           SELECT FROM leadline.outbox
           WHERE outbox.file_id = orders.file_id AND outbox.state IN ('waiting', 'sending', 'unsure')
       ) AS file_on_its_way
FROM leadline.orders WHERE account_id = $1
ORDER BY finished_at IS NULL DESC, id DESC LIMIT 1;

-- name: last_file
SELECT id, file_id, summary FROM leadline.orders
WHERE account_id = $1 AND file_id IS NOT NULL ORDER BY id DESC LIMIT 1;

-- name: count_open
SELECT count(*) AS open, count(*) FILTER (WHERE state = 'running') AS running
FROM leadline.orders WHERE finished_at IS NULL;

-- name: place
INSERT INTO leadline.orders (account_id, client_tag, instance, chat, language, request)
VALUES ($1, $2, $3, $4, $5, $6)
RETURNING id, pg_notify('leadline', 'orders');

-- name: carry_over
-- Order $1 goes on from order $2: with its remaining searches, and first with the leads that it found
-- but never queued for sending. $3 is the wanted count.
WITH planned AS (
    UPDATE leadline.orders SET plan = (SELECT plan FROM leadline.orders WHERE id = $2) WHERE id = $1
)
INSERT INTO leadline.order_places (order_id, place_key, website_key, verdict, place)
SELECT $1, place_key, website_key,
       CASE WHEN row_number() OVER (ORDER BY position) > $3 THEN 'spare' ELSE 'new' END, place
FROM leadline.order_places
WHERE order_id = $2 AND (verdict = 'spare' OR (verdict = 'new' AND NOT EXISTS (
    SELECT FROM leadline.orders WHERE id = $2 AND (delivered_at IS NOT NULL OR EXISTS (
        SELECT FROM leadline.outbox
        WHERE outbox.file_id = orders.file_id AND outbox.state IN ('waiting', 'sending', 'unsure', 'sent')
    ))
)))
ORDER BY position;

-- name: stop
-- A running order is asked to stop, and says so itself. Any other ends here, free of charge.
UPDATE leadline.orders
SET stop_requested = true,
    state = CASE WHEN state = 'running' THEN state ELSE 'stopped' END,
    charged = charged AND state = 'running',
    finished_at = CASE WHEN state <> 'running' THEN now() END
WHERE id = $1 AND finished_at IS NULL
RETURNING state, instance, chat, language, pg_notify('leadline', 'orders');
