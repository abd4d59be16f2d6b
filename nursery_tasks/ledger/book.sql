-- name: in_book
-- What the book of the order `this` holds that may be the place `seen`.
SELECT * FROM leadline.book_matches(this.client_tag, seen.place_key, seen.place_id, seen.website_key, seen.line_key)

-- name: withheld
-- The same for what the order may not give: its client's book, unless that is per person, and its own person's files.
-- A file that is still on its way counts; one that could not be sent does not, even before it is settled.
-- For an order that wants those too, only the files that it continues count.
SELECT * FROM (
    SELECT * FROM ({in_book}) AS shared
    WHERE this.client_tag IS NOT NULL AND this.request->'include_sent' IS DISTINCT FROM 'true'
      AND NOT EXISTS (SELECT FROM leadline.client_profiles WHERE client_tag = this.client_tag AND book = 'per-person')
    UNION ALL
    SELECT CASE WHEN starts_with(key, 'site:') THEN 'site' ELSE 'id' END, order_id, NULL, branch->>0, branch->>1, NULL
    FROM (
        -- An older entry may be under the source's own id, and not the CID. OFFSET keeps the planner to the keys.
        SELECT * FROM leadline.ledger WHERE cid_key = seen.place_key OR key IN (
            seen.place_key, 'id:' || seen.place_id,
            'site:' || seen.website_key, 'site:' || leadline.rough_key(seen.website_key) COLLATE "default"
        ) OFFSET 0
    ) AS ledger
    JOIN leadline.orders AS earlier ON earlier.id = order_id,
    jsonb_array_elements(coalesce(branches, '[[null, null]]')) AS branch
    WHERE (branches IS NULL OR key = 'site:' || seen.website_key)
      AND ledger.account_id = this.account_id
      AND (this.request->'include_sent' IS DISTINCT FROM 'true' OR coalesce(earlier.continues, earlier.id) = this.continues)
    UNION ALL
    SELECT 'line', order_id, 'order', NULL, NULL, premises
    FROM (
        SELECT * FROM leadline.ledger
        WHERE premises IS NOT NULL AND leadline.line_key(premises->>'phone') = seen.line_key OFFSET 0
    ) AS ledger JOIN leadline.orders AS earlier ON earlier.id = order_id
    WHERE ledger.account_id = this.account_id
      AND (this.request->'include_sent' IS DISTINCT FROM 'true' OR coalesce(earlier.continues, earlier.id) = this.continues)
) AS given
WHERE order_id IS NULL OR (SELECT sent OR on_its_way FROM leadline.deliveries WHERE order_id = given.order_id)

-- name: had
SELECT count(*) AS matches, bool_or(clue = 'id') AS by_id,
       jsonb_agg(jsonb_build_array(phone, address)) FILTER (WHERE clue = 'site') AS on_site,
       jsonb_agg(to_jsonb(found)) FILTER (WHERE clue = 'line') AS on_line
FROM ({among}
) AS found

-- name: of_places
-- For order $1, of each place key $2 with its website $3, its source's id $4 and its phone $5.
SELECT website_key, had.*
FROM leadline.orders AS this, (
    SELECT place_key, place_id, position, leadline.website_key(website) AS website_key, leadline.line_key(phone) AS line_key
    FROM unnest($2::text[], $3::text[], $4::text[], $5::text[])
         WITH ORDINALITY AS given(place_key, website, place_id, phone, position) OFFSET 0
) AS seen, LATERAL ({had}) AS had
WHERE this.id = $1 ORDER BY position;

-- name: of_leads
SELECT place_key, place, website_key, had.*
FROM leadline.orders AS this, (
    SELECT place_key, place, website_key, place->>'place_id' AS place_id, leadline.line_key(place->>'phone') AS line_key
    FROM leadline.order_places WHERE order_id = $1 AND verdict = 'new' OFFSET 0
) AS seen, LATERAL ({had}) AS had
WHERE this.id = $1 AND matches > 0;

-- name: lock
-- A person with no client has no book, but their orders too end one at a time.
SELECT client_tag, leadline.lock_book(coalesce(client_tag, account_id::text)) FROM leadline.orders WHERE id = $1;

-- name: note_in_ledger
INSERT INTO leadline.ledger (account_id, key, order_id, source, place_id, latitude, longitude, branches, premises)
SELECT DISTINCT ON (key) account_id, key, $1, place->>'source', place->>'place_id',
       (place->>'latitude')::float8, (place->>'longitude')::float8,
       jsonb_agg(jsonb_build_array(place->'phone', place->'address')) FILTER (WHERE key <> place_key) OVER (PARTITION BY key),
       CASE WHEN key = place_key AND place->>'phone' IS NOT NULL THEN leadline.premises(place) END
FROM leadline.orders, leadline.order_places, unnest(ARRAY[place_key, 'site:' || website_key]) AS key
WHERE orders.id = $1 AND order_id = $1 AND verdict = 'new' AND key IS NOT NULL
ORDER BY key, position
ON CONFLICT DO NOTHING;

-- name: add
-- The leads of order $1, but for the places $2.
WITH booked AS (
    INSERT INTO leadline.booked_orders (order_id) VALUES ($1) ON CONFLICT DO NOTHING
)
INSERT INTO leadline.book (client_tag, route, order_id, place_key, website_key, line_key, phone, address, fields)
SELECT client_tag, 'order', $1, place_key, website_key, leadline.line_key(place->>'phone'), place->>'phone',
       place->>'address', place
FROM leadline.orders JOIN leadline.order_places ON order_id = orders.id
WHERE orders.id = $1 AND verdict = 'new' AND place_key NOT IN (SELECT unnest($2::text[]))
ORDER BY position;

-- name: unsettled
-- The orders of client $1, or of all, whose place in the book is not what became of their file. Not order $2.
SELECT id, client_tag, booked_at
FROM leadline.orders JOIN leadline.deliveries ON order_id = id LEFT JOIN leadline.booked_orders USING (order_id)
WHERE id = ANY (ARRAY(
    SELECT id FROM leadline.orders WHERE delivered_at IS NULL AND leads > 0 UNION SELECT order_id FROM leadline.withdrawn_orders
)) AND client_tag = coalesce($1, client_tag) AND leads > 0 AND id IS DISTINCT FROM $2
  AND (sent OR on_its_way) = (booked_at IS NULL)
ORDER BY booked_at, id;

-- name: unbook
WITH withdrawn AS (INSERT INTO leadline.withdrawn_orders VALUES ($1) ON CONFLICT DO NOTHING)
DELETE FROM leadline.booked_orders WHERE order_id = $1;

-- name: withdraw
WITH gone AS (DELETE FROM leadline.book WHERE order_id = $1 RETURNING place_key, website_key, given_at)
SELECT jsonb_agg(gone) FROM gone;

-- name: pass_to_bulk
-- Enters those results of client $1 that were the withdrawn rows $2.
SELECT leadline.enter_bulk(array_agg(leadline.bulk_entry(result, $1, region::text, given_at)))
FROM jsonb_to_recordset($2) AS gone(place_key text, website_key text, given_at timestamptz), LATERAL (
    SELECT to_jsonb(results.*) AS result FROM public.client_query_results AS results
    WHERE leadline_website_key = gone.website_key COLLATE "C"
    UNION
    SELECT to_jsonb(results.*) FROM public.client_query_results AS results
    WHERE leadline_website_key IS NULL AND leadline.website_key(website) = gone.website_key
    UNION
    SELECT to_jsonb(results.*) FROM public.client_query_results AS results
    WHERE coalesce(leadline_cid, leadline_place_id) = substr(gone.place_key, 4) COLLATE "C"
) AS stored
LEFT JOIN LATERAL (
    SELECT client_tag, region FROM public.client_queries WHERE id = (result->>'client_query_id')::bigint LIMIT 1
) AS asked ON true
WHERE coalesce(result->>'client_tag', asked.client_tag::text) = $1;

-- name: booked_since
SELECT id FROM leadline.orders JOIN leadline.booked_orders ON order_id = id
WHERE client_tag = $1 AND booked_at >= $2 ORDER BY booked_at;
