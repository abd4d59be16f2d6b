-- name: had_before
-- Whether the client of the order `this` has had the place `seen`. A file that is still on its way counts; one
-- that could not be sent does not. For an order that wants those too, only the files that it continues count.
EXISTS (
    SELECT FROM leadline.ledger
    JOIN leadline.deliveries USING (order_id)
    JOIN leadline.orders AS earlier ON earlier.id = order_id
    WHERE key IN (seen.place_key, 'site:' || seen.website_key)
      AND (ledger.account_id = this.account_id OR earlier.client_tag = this.client_tag)
      AND (this.request->'include_sent' IS DISTINCT FROM 'true' OR coalesce(earlier.continues, earlier.id) = this.continues)
      AND (sent OR on_its_way)
) OR (this.client_tag IS NOT NULL AND this.request->'include_sent' IS DISTINCT FROM 'true' AND EXISTS (
    -- Each branch has an index of its own, and OFFSET keeps the planner to it.
    SELECT FROM (
        SELECT client_tag FROM public.client_query_results WHERE leadline_website_key = seen.website_key COLLATE "C"
        UNION ALL
        SELECT client_tag FROM public.client_query_results
        WHERE leadline_website_key IS NULL AND leadline.website_key(website) = seen.website_key
        UNION ALL
        SELECT client_tag FROM public.client_query_results WHERE leadline_place_id = substr(seen.place_key, 4) COLLATE "C"
        OFFSET 0
    ) AS stored WHERE stored.client_tag::text = this.client_tag
))

-- name: of_places
-- For order $1, of each place key $2 with its website $3.
SELECT {had_before}
FROM leadline.orders AS this, (
    SELECT place_key, position, leadline.website_key(website) AS website_key
    FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS given(place_key, website, position) OFFSET 0
) AS seen
WHERE this.id = $1 ORDER BY position;

-- name: of_leads
SELECT bool_or({had_before})
FROM leadline.orders AS this JOIN leadline.order_places AS seen ON seen.order_id = this.id
WHERE this.id = $1 AND verdict = 'new';

-- name: lock
-- One order of a client ends at a time, so that each sees what the one before it has entered.
SELECT pg_advisory_xact_lock(hashtext('leadline book'), hashtext(coalesce(client_tag, account_id::text)))
FROM leadline.orders WHERE id = $1;

-- name: enter
INSERT INTO leadline.ledger (account_id, key, order_id, source, place_id, latitude, longitude)
SELECT account_id, key, $1, place->>'source', place->>'place_id',
       (place->>'latitude')::float8, (place->>'longitude')::float8
FROM leadline.orders, leadline.order_places, unnest(ARRAY[place_key, 'site:' || website_key]) AS key
WHERE orders.id = $1 AND order_id = $1 AND verdict = 'new' AND key IS NOT NULL
ON CONFLICT DO NOTHING;
