-- name: status
SELECT id, state, request, calls, cost, searches, planned, receipt, on_its_way,
       CASE WHEN state = 'waiting' THEN (
           SELECT count(*) FROM leadline.orders AS ahead
           WHERE ahead.finished_at IS NULL AND ahead.state = 'waiting' AND ahead.id <= orders.id
       ) ELSE 0 END AS place_in_line,
       coalesce(
           CASE WHEN state = 'running' THEN leads_so_far END,
           (SELECT count(*) FROM leadline.order_places WHERE order_id = orders.id AND verdict = 'new')
       ) AS leads,
       searches < planned OR EXISTS (
           SELECT FROM leadline.order_places
           WHERE order_id = orders.id
             AND (verdict IN ('spare', 'unread') OR (verdict = 'new' AND NOT (sent OR on_its_way)))
       ) AS has_more
FROM leadline.orders JOIN leadline.deliveries ON order_id = id WHERE id = ({id});

-- name: last
-- A chat or a command never goes on from a kept order, nor from a scheduled one that is still open or has left nothing to go on from.
SELECT id FROM leadline.orders WHERE account_id = $1 AND origin IN ('chat', 'shell')
  AND (schedule_id IS NULL OR leads > 0 OR ending = 'budget')
  AND (origin = 'shell' OR finished_at IS NULL OR {theirs})
ORDER BY finished_at IS NULL AND watched_until IS NULL DESC, id DESC LIMIT 1

-- name: series
WITH first AS (SELECT coalesce(continues, id) AS id FROM leadline.orders WHERE id = $1)
SELECT id FROM first UNION SELECT id FROM leadline.orders WHERE continues = (SELECT id FROM first) ORDER BY id;

-- name: last_file
-- With "=", the planner may walk back through everybody's orders to find this account's.
SELECT id, file_id, summary FROM leadline.orders
WHERE account_id BETWEEN $1 AND $1 AND file_id IS NOT NULL AND {theirs} ORDER BY account_id DESC, id DESC LIMIT 1;

-- name: theirs
-- What a person ordered for a former client stays with that client.
(client_tag IS NULL OR client_tag = (
    SELECT code.client_tag FROM leadline.accounts AS person
    JOIN leadline.access_codes AS code ON code.id = person.code_id WHERE person.id = $1))

-- name: file
SELECT name, media_type, content FROM leadline.files WHERE id = (SELECT file_id FROM leadline.orders WHERE id = $1);

-- name: count_open
SELECT count(*) FILTER (WHERE state = 'running') AS running, count(*) FILTER (WHERE state <> 'running') AS waiting
FROM leadline.orders WHERE finished_at IS NULL;
