-- name: has_book
SELECT EXISTS (SELECT FROM leadline.book WHERE client_tag = $1);

-- name: standing
SELECT coalesce((SELECT max(id) FROM leadline.book WHERE client_tag = $1), 0), ARRAY(
    SELECT id FROM leadline.orders JOIN leadline.deliveries ON order_id = id JOIN leadline.booked_orders USING (order_id)
    WHERE client_tag = $1 AND delivered_at IS NULL AND leads > 0 AND NOT sent
);

-- name: last_mark
SELECT up_to, awaited_orders FROM leadline.book_marks WHERE client_tag = $1;

-- name: open_leads
-- Of client $1, up to the id $2 and without the orders $3: those after the id $4, and those of the orders $5.
DECLARE leads NO SCROLL CURSOR FOR
SELECT jsonb_build_object(
           'route', route, 'place_key', place_key, 'phone', phone, 'address', address, 'fields', fields,
           'reading', (SELECT to_jsonb(site) FROM leadline.site_findings AS site
                       WHERE route = 'bulk' AND key = website_key COLLATE "default")
       )::text, fields->>'source'
FROM leadline.book
WHERE client_tag = $1 AND id <= $2 AND (order_id = ANY ($3::bigint[])) IS NOT true
  AND (id > $4 OR order_id = ANY ($5::bigint[]))
ORDER BY id;

-- name: next_leads
FETCH 2000 FROM leads;

-- name: count_of_orders
SELECT count(*) FROM leadline.book WHERE order_id = ANY ($1::bigint[]);

-- name: mark
-- Of two lists written at once, the later mark stands.
INSERT INTO leadline.book_marks AS marks (client_tag, up_to, awaited_orders) VALUES ($1, $2, $3)
ON CONFLICT (client_tag) DO UPDATE SET up_to = $2, awaited_orders = $3 WHERE marks.up_to <= $2;
