-- name: past
-- The latest $1 orders that searched the source credited as $2, those for one of the trades $3 first.
-- Are they of client $4, or with none, from another origin than $5?
SELECT request, receipt, calls, cost, searches, planned, continues IS NULL AS is_first,
       CASE WHEN delivered_at IS NOT NULL AND (client_tag = $4 OR (coalesce(client_tag, $4) IS NULL AND origin <> $5))
            THEN leads ELSE 0 END AS had
FROM (SELECT * FROM leadline.orders ORDER BY id DESC LIMIT 5000) AS recent
WHERE searches > 0 AND receipt->>'source' IN ($2, '') AND receipt->>'gap' IS NULL
  AND (request->'areas' <> '[]' OR client_tag = $4)
ORDER BY request->'trades' ?| $3::text[] DESC, id DESC LIMIT $1;

-- name: carried_over
-- What an order that goes on from order $1 starts with.
SELECT (SELECT count(*) FROM leadline.order_pages WHERE order_id = $1) AS pages, (
           SELECT count(DISTINCT place_key)
           FROM leadline.order_places JOIN leadline.orders AS series ON series.id = order_id
           WHERE coalesce(series.continues, series.id) = coalesce(orders.continues, orders.id)
             AND verdict IN ('new', 'spare', 'unread')
       ) AS leads, searches, planned - searches AS searches_left
FROM leadline.orders WHERE id = $1;
