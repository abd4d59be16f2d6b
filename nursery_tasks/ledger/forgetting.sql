-- Up to left_alone, each statement takes $1, the site's key, and $2, a piece that any spelling of its address
-- contains. Looking for the piece first saves working out the key of every row.
--
-- Every statement named erase_* is run, and reported under the rest of its name. A new store needs only one more.

-- name: bar
-- Its listings are barred by id too, because one may later show another website, or none.
INSERT INTO leadline.forgotten (key, site)
SELECT key, $3 FROM (
    SELECT $1::text
    UNION SELECT its.key FROM leadline.order_places, unnest(ARRAY[
        place_key, 'id:' || (place->>'place_id'), 'id:' || coalesce(leadline.cid(place->>'link'), leadline.cid(place->>'place_id'))
    ]) AS its (key)
    WHERE strpos(website_key, $2) > 0 AND $1 = ANY (leadline.covering_keys(website_key))
      AND starts_with(its.key, 'id:') AND length(its.key) <= 203
    UNION SELECT 'id:' || its.id FROM public.client_query_results,
        unnest(ARRAY[leadline_place_id, coalesce(leadline_cid, leadline.cid(place_link::text))]) AS its (id)
    WHERE strpos(lower(website), $2) > 0 AND $1 = ANY (leadline.covering_keys(leadline.website_key(website)))
      AND length(its.id) <= 200
    UNION SELECT place_key COLLATE "default" FROM leadline.book
    WHERE strpos(lower(website_key), $2) > 0 AND $1 = ANY (leadline.covering_keys(website_key))
      AND starts_with(place_key, 'id:') AND fields ? 'name'
    UNION SELECT 'id:' || id FROM leadline.places
    WHERE strpos(lower(website), $2) > 0 AND $1 = ANY (leadline.covering_keys(leadline.website_key(website)))
    UNION SELECT 'id:' || its.id FROM leadline.cached_pages, jsonb_array_elements(places) AS place,
        unnest(ARRAY[place->>'place_id', place->>'cid']) AS its (id)
    WHERE strpos(lower(place->>'website'), $2) > 0
      AND $1 = ANY (leadline.covering_keys(leadline.website_key(place->>'website')))
      AND length(its.id) <= 200
) AS barred (key)
ON CONFLICT DO NOTHING;

-- name: orders_with_it
SELECT id, file_id, sent, on_its_way
FROM leadline.orders JOIN leadline.deliveries ON order_id = id
WHERE id IN (
    SELECT order_id FROM leadline.order_places
    WHERE verdict = 'new' AND (
        place_key IN (SELECT key FROM leadline.forgotten)
        OR (strpos(lower(place::text), $2) > 0 AND $1 = ANY (leadline.place_keys(NULL, website_key, place->'emails')))
    )
    UNION SELECT order_id FROM leadline.ledger
    WHERE starts_with(key, 'site:') AND strpos(key, $2) > 0 AND $1 = ANY (leadline.covering_keys(substr(key, 6)))
);

-- name: erase_bulk_results
DELETE FROM public.client_query_results
WHERE strpos(lower(website), $2) > 0 AND $1 = ANY (leadline.covering_keys(leadline.website_key(website)));

-- name: erase_email_scraper_rows
-- Its column is url in some installations and website in others.
DELETE FROM public.email_scraper_node AS node
WHERE strpos(lower(node::text), $2) > 0 AND $1 = ANY (leadline.covering_keys(
    leadline.website_key(coalesce(to_jsonb(node)->>'url', to_jsonb(node)->>'website'))
));

-- name: erase_places_seen_by_orders
DELETE FROM leadline.order_places
WHERE place_key IN (SELECT key FROM leadline.forgotten)
   OR (strpos(lower(place::text), $2) > 0 AND $1 = ANY (leadline.place_keys(NULL, website_key, place->'emails')));

-- name: erase_cached_answers
UPDATE leadline.cached_pages SET places = leadline.blank_forgotten(places)
WHERE id IN (
    SELECT id FROM leadline.cached_pages, jsonb_array_elements(places) AS place
    WHERE place->>'source' IS DISTINCT FROM 'forgotten' AND (
        'id:' || (place->>'place_id') IN (SELECT key FROM leadline.forgotten)
        OR 'id:' || (place->>'cid') IN (SELECT key FROM leadline.forgotten)
        OR (strpos(lower(concat(place->>'website', place->>'emails')), $2) > 0
            AND $1 = ANY (leadline.place_keys(NULL, leadline.website_key(place->>'website'), place->'emails')))
    )
);

-- name: erase_site_readings
DELETE FROM leadline.site_findings WHERE strpos(key, $2) > 0 AND $1 = ANY (leadline.covering_keys(key));

-- name: erase_ledger_entries
DELETE FROM leadline.ledger
WHERE key IN (SELECT key FROM leadline.forgotten) OR cid_key IN (SELECT key FROM leadline.forgotten)
   OR (starts_with(key, 'site:') AND strpos(key, $2) > 0 AND $1 = ANY (leadline.covering_keys(substr(key, 6))))
   OR (strpos(lower(premises->>'website'), $2) > 0
       AND $1 = ANY (leadline.covering_keys(leadline.website_key(premises->>'website'))));

-- name: erase_leads_in_books
DELETE FROM leadline.book
WHERE place_key IN (SELECT key FROM leadline.forgotten)
   OR (strpos(lower(concat(website_key, fields->>'emails')), $2) > 0
       AND $1 = ANY (leadline.place_keys(NULL, website_key, fields->'emails')));

-- name: erase_imported_places
DELETE FROM leadline.places
WHERE strpos(lower(concat(website, emails)), $2) > 0
  AND $1 = ANY (leadline.place_keys(NULL, leadline.website_key(website), to_jsonb(emails)));

-- name: left_alone
SELECT (SELECT count(*) FROM public."google map scraped data v1"
        WHERE strpos(lower(website), $2) > 0 AND $1 = ANY (leadline.covering_keys(leadline.website_key(website)))),
       (SELECT count(*) FROM leadline.suppressed
        WHERE starts_with(key, 'site:') AND strpos(key, $2) > 0
          AND $1 = ANY (leadline.covering_keys(substr(key, 6))));

-- name: delete_files
-- Of the orders $1, of which $2 were sent. An order is settled by its file, so that is done here first.
WITH settled AS (
    UPDATE leadline.orders
    SET delivered_at = coalesce(delivered_at, CASE WHEN id = ANY ($2::bigint[]) THEN now() END),
        charged = charged AND (id = ANY ($2::bigint[]) OR state <> 'done')
    WHERE id = ANY ($1::bigint[])
    RETURNING file_id
)
DELETE FROM leadline.files WHERE id IN (SELECT file_id FROM settled);

-- name: expire_files
-- They are pruned as soon as no message refers to them.
UPDATE leadline.files SET created_at = 'epoch' WHERE id = ANY ($1::bigint[]);

-- name: wait_for_writers
-- A write that began before the business was barred must end before we look for its rows.
SET LOCAL lock_timeout = '10s';
LOCK public.client_query_results, leadline.cached_pages IN SHARE MODE;

-- name: undo
-- A site may have been forgotten under a key with parameters that no longer count.
DELETE FROM leadline.forgotten
WHERE site = ANY ($1::text[])
   OR (site <> leadline.website_key(site) AND ARRAY[leadline.website_key(site), split_part(site, '/', 1)] && $1)
RETURNING true;

-- name: uncache_blanks
-- A blank does not say whose it is, and would keep a business out after it was let back in.
DELETE FROM leadline.cached_searches WHERE id IN (
    SELECT search_id FROM leadline.cached_pages WHERE places @> '[{"source": "forgotten"}]'
);

-- name: sites
SELECT site, min(forgotten_at) AS forgotten_at FROM leadline.forgotten GROUP BY site ORDER BY site;
