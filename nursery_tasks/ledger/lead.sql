-- name: entries
-- What `book_lead` reads. A bulk result's site is read after it enters the book.
SELECT id, client_tag, route, order_id, query_id, given_at, place_key, phone, address, fields,
       (SELECT to_jsonb(site) FROM leadline.site_findings AS site
        WHERE route = 'bulk' AND key = website_key COLLATE "default") AS reading
FROM leadline.book

-- name: page
{entries} WHERE client_tag = $1 AND id > $2 ORDER BY id LIMIT $3;

-- name: page_backwards
{entries} WHERE client_tag = $1 AND id < $2 ORDER BY id DESC LIMIT $3;
