-- name: entries
-- What `book_lead` reads. A bulk result's site is read after it enters the book.
SELECT id, client_tag, route, order_id, query_id, given_at, place_key, phone, address, fields,
       (SELECT to_jsonb(site) FROM leadline.site_findings AS site
        WHERE route = 'bulk' AND key = website_key COLLATE "default") AS reading
FROM leadline.book

-- name: given
-- Client $1's rows, but for those whose order's file has not arrived: they may yet be refunded.
client_tag = $1 AND (order_id = ANY (ARRAY(
    SELECT orders.id FROM leadline.orders JOIN leadline.booked_orders ON booked_orders.order_id = orders.id
    WHERE orders.client_tag = $1 AND delivered_at IS NULL AND leads > 0
      AND NOT (SELECT sent FROM leadline.deliveries WHERE deliveries.order_id = orders.id)
))) IS NOT true

-- name: page
{entries} WHERE {given} AND id > $2 ORDER BY id LIMIT $3;

-- name: page_backwards
{entries} WHERE {given} AND id < $2 ORDER BY id DESC LIMIT $3;

-- name: by_key
-- Those with the website or the phone $4.
{entries} WHERE client_tag = $1 AND id = ANY (ARRAY(
    SELECT id FROM (
        SELECT client_tag, id, order_id FROM leadline.book
        WHERE website_key = leadline.website_key($4) COLLATE "C" OR line_key = leadline.line_key($4) COLLATE "C" OFFSET 0
    ) AS found WHERE {given} AND id < $2 ORDER BY id DESC LIMIT $3
)) ORDER BY id DESC;

-- name: floor
-- The newest id that lies beyond $3 rows.
SELECT id FROM leadline.book WHERE client_tag = $1 AND id < $2 ORDER BY id DESC OFFSET $3 LIMIT 1;

-- name: by_words
{entries} WHERE {given} AND id < $2 AND id > $5
  AND strpos(lower(concat_ws(' ', fields->>'name', address, website_key COLLATE "default", phone)), lower($4)) > 0
ORDER BY id DESC LIMIT $3;

-- name: count
SELECT count(*) FROM (SELECT FROM leadline.book WHERE {given} LIMIT $2) AS some_rows;
