-- name: last_order
SELECT id, state, request, searches, planned,
       CASE WHEN state = 'waiting' THEN (
           SELECT count(*) FROM leadline.orders AS ahead
           WHERE ahead.finished_at IS NULL AND ahead.state = 'waiting' AND ahead.id <= orders.id
       ) ELSE 0 END AS place_in_line,
       (SELECT count(*) FROM leadline.order_places WHERE order_id = orders.id AND verdict = 'new') AS leads,
       searches < planned OR EXISTS (
           SELECT FROM leadline.order_places
           WHERE order_id = orders.id
             AND (verdict IN ('spare', 'unread') OR (verdict = 'new' AND NOT (sent OR on_its_way)))
       ) AS has_more,
       on_its_way AS file_on_its_way
FROM leadline.orders JOIN leadline.deliveries ON order_id = id WHERE account_id = $1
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

-- name: stop
-- A running order is asked to stop, and says so itself. Any other ends here, free of charge.
UPDATE leadline.orders
SET stop_requested = true,
    state = CASE WHEN state = 'running' THEN state ELSE 'stopped' END,
    charged = charged AND state = 'running',
    finished_at = CASE WHEN state <> 'running' THEN now() END
WHERE id = $1 AND finished_at IS NULL
RETURNING state, instance, chat, language, pg_notify('leadline', 'orders');
