-- name: earlier
-- What the client of the order `this` has had that may be the place `seen`: the place itself, or else the phone and
-- address of a business with its website. A file that is still on its way counts; one that could not be sent does
-- not. For an order that wants those too, only the files that it continues count.
-- An older entry may be under the source's own id, and not the CID.
SELECT NOT starts_with(key, 'site:') AS is_same, branch
FROM leadline.ledger
JOIN leadline.deliveries USING (order_id)
JOIN leadline.orders AS earlier ON earlier.id = order_id,
jsonb_array_elements(coalesce(branches, '[[null, null]]')) AS branch
WHERE (cid_key = seen.place_key OR key IN (
    seen.place_key, 'id:' || seen.place_id,
    'site:' || seen.website_key, 'site:' || leadline.rough_key(seen.website_key) COLLATE "default"
))
  AND (branches IS NULL OR key = 'site:' || seen.website_key)
  AND (ledger.account_id = this.account_id OR earlier.client_tag = this.client_tag)
  AND (this.request->'include_sent' IS DISTINCT FROM 'true' OR coalesce(earlier.continues, earlier.id) = this.continues)
  AND (sent OR on_its_way)
UNION ALL
SELECT is_same, jsonb_build_array(phone_number::text, full_address::text) FROM (
    -- Each part has an index of its own, and OFFSET keeps the planner to it.
    SELECT false AS is_same, client_tag, phone_number, full_address FROM public.client_query_results
    WHERE leadline_website_key = seen.website_key COLLATE "C"
    UNION ALL
    SELECT false, client_tag, phone_number, full_address FROM public.client_query_results
    WHERE leadline_website_key IS NULL AND leadline.website_key(website) = seen.website_key
    UNION ALL
    SELECT true, client_tag, phone_number, full_address FROM public.client_query_results
    WHERE coalesce(leadline_cid, leadline_place_id) = substr(seen.place_key, 4) COLLATE "C"
    OFFSET 0
) AS stored
WHERE this.client_tag IS NOT NULL AND this.request->'include_sent' IS DISTINCT FROM 'true'
  AND stored.client_tag::text = this.client_tag

-- name: of_places
-- For order $1, of each place key $2 with its website $3 and its source's id $4.
SELECT website_key, had.*
FROM leadline.orders AS this, (
    SELECT place_key, place_id, position, leadline.website_key(website) AS website_key
    FROM unnest($2::text[], $3::text[], $4::text[]) WITH ORDINALITY AS given(place_key, website, place_id, position) OFFSET 0
) AS seen, LATERAL (SELECT bool_or(is_same) AS is_same, jsonb_agg(branch) AS others FROM ({earlier}) AS found) AS had
WHERE this.id = $1 ORDER BY position;

-- name: of_leads
SELECT website_key, had.*, place->>'phone' AS phone, place->>'address' AS address
FROM leadline.orders AS this
JOIN (SELECT *, place->>'place_id' AS place_id FROM leadline.order_places) AS seen ON seen.order_id = this.id,
LATERAL (SELECT bool_or(is_same) AS is_same, jsonb_agg(branch) AS others FROM ({earlier}) AS found) AS had
WHERE this.id = $1 AND verdict = 'new' AND others IS NOT NULL;

-- name: lock
-- One order of a client ends at a time, so that each sees what the one before it has entered.
SELECT pg_advisory_xact_lock(hashtext('leadline book'), hashtext(coalesce(client_tag, account_id::text)))
FROM leadline.orders WHERE id = $1;

-- name: enter
INSERT INTO leadline.ledger (account_id, key, order_id, source, place_id, latitude, longitude, branches)
SELECT DISTINCT ON (key) account_id, key, $1, place->>'source', place->>'place_id',
       (place->>'latitude')::float8, (place->>'longitude')::float8,
       jsonb_agg(jsonb_build_array(place->'phone', place->'address')) FILTER (WHERE key <> place_key) OVER (PARTITION BY key)
FROM leadline.orders, leadline.order_places, unnest(ARRAY[place_key, 'site:' || website_key]) AS key
WHERE orders.id = $1 AND order_id = $1 AND verdict = 'new' AND key IS NOT NULL
ORDER BY key, position
ON CONFLICT DO NOTHING;
