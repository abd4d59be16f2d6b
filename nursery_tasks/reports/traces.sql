-- Most of these take the asker's orders $1, and what is sought: a name's pattern $2, and a website key $3 or NULL.

-- name: person
SELECT account_id, client_tag
FROM leadline.aliases
JOIN leadline.accounts ON accounts.id = account_id
LEFT JOIN leadline.access_codes ON access_codes.id = code_id
WHERE alias = $1;

-- name: tags
-- One step through the index for each tag, however many orders it has.
WITH RECURSIVE ordering (tag) AS (
    SELECT min(client_tag) FROM leadline.orders
    UNION ALL
    SELECT (SELECT min(client_tag) FROM leadline.orders WHERE client_tag > tag) FROM ordering WHERE tag IS NOT NULL
)
SELECT client_tag::text FROM public.client_details WHERE client_tag IS NOT NULL
UNION SELECT tag FROM ordering WHERE tag IS NOT NULL;

-- name: own_orders
-- Of the account $1 or the client $2.
SELECT ARRAY(SELECT id FROM leadline.orders WHERE account_id = $1 UNION SELECT id FROM leadline.orders WHERE client_tag = $2);

-- name: name_key
SELECT leadline.name_key($1);

-- name: orders
-- The orders $2, and the latest $3 whose places are still kept.
SELECT id, request, state, ending, created_at, delivered_at, origin, chat,
       (SELECT array_agg(CASE WHEN awaits_receipt THEN 'unsure' ELSE state END)
        FROM leadline.outbox WHERE outbox.file_id = orders.file_id) AS sends
FROM leadline.orders
WHERE id = ANY ($2::bigint[] || ARRAY(
    SELECT id FROM leadline.orders
    WHERE id = ANY ($1::bigint[]) AND coalesce(finished_at, now()) > now() - interval '30 days'
    ORDER BY id DESC LIMIT $3
))
ORDER BY id;

-- name: sightings
-- With the last earlier order of the same account or client that had it in its file.
SELECT order_id, place_key, website_key, verdict, place, (
    SELECT max(ledger.order_id) FROM leadline.ledger JOIN leadline.orders AS earlier ON earlier.id = ledger.order_id
    WHERE (ledger.account_id = orders.account_id OR earlier.client_tag = orders.client_tag)
      AND key IN (place_key, 'site:' || website_key)
      AND ledger.order_id < orders.id AND earlier.delivered_at IS NOT NULL
) AS sent_in, (
    SELECT lead.place->>'name' FROM leadline.order_places AS lead
    WHERE lead.order_id = orders.id AND lead.place_key = order_places.joined_to
) AS joined_to, ARRAY(
    SELECT other.place->>'name' FROM leadline.order_places AS other
    WHERE other.order_id = orders.id AND other.line_key = order_places.line_key AND other.joined_to = order_places.place_key
    ORDER BY other.position
) AS joined
FROM (
    -- OFFSET keeps the planner to one look in the index for each order.
    SELECT seen.* FROM unnest($1::bigint[]) AS own (id), LATERAL (
        SELECT * FROM leadline.order_places WHERE order_id = own.id AND (
            leadline.name_key(place->>'name') ~ $2
            OR (strpos(website_key, $3) > 0 AND 'site:' || $3 = ANY (leadline.covering_keys(website_key)))
        ) OFFSET 0
    ) AS seen ORDER BY order_id DESC, position LIMIT $4
) AS order_places JOIN leadline.orders ON orders.id = order_id
ORDER BY order_id DESC, position;

-- name: ledger
-- It holds no names, so a name is looked for in the website. Places that are still kept speak for themselves.
SELECT order_id, substr(key, 6) AS site
FROM leadline.ledger
WHERE order_id = ANY (ARRAY(
    SELECT id FROM unnest($1::bigint[]) AS id
    WHERE (SELECT true FROM leadline.order_places WHERE order_places.order_id = id LIMIT 1) IS NULL
)) AND CASE WHEN NOT starts_with(key, 'site:') THEN false
            WHEN $3::text IS NULL THEN leadline.name_key(substr(key, 6)) ~ $2
            ELSE strpos(key, $3) > 0 AND 'site:' || $3 = ANY (leadline.covering_keys(substr(key, 6))) END
ORDER BY order_id DESC LIMIT $4;

-- name: bulk
-- Takes the client $1. By website, other clients' results are found too: they make this one's a duplicate.
WITH own AS MATERIALIZED (
    SELECT name::text, website::text, client_query_id, client_tag::text FROM public.client_query_results
    WHERE client_tag = $1
    UNION ALL
    SELECT name::text, website::text, client_query_id, $1::text FROM public.client_query_results
    WHERE client_tag IS NULL AND client_query_id = ANY (ARRAY(SELECT id FROM public.client_queries WHERE client_tag = $1))
), on_site AS MATERIALIZED (
    SELECT name::text, website::text, client_query_id, coalesce(
        client_tag::text, (SELECT client_tag::text FROM public.client_queries WHERE id = results.client_query_id LIMIT 1)
    ) AS client_tag
    FROM public.client_query_results AS results
    WHERE leadline.site_prefix(coalesce(leadline_website_key, leadline.website_key(website))) COLLATE "C"
          BETWEEN leadline.site_prefix($3) AND leadline.site_prefix($3) || chr(127)
      AND 'site:' || $3 = ANY (leadline.covering_keys(leadline.website_key(website)))
), found AS (
    SELECT * FROM (SELECT * FROM own WHERE leadline.name_key(name) ~ $2 UNION SELECT * FROM on_site) AS either
    ORDER BY client_tag = $1::text DESC NULLS LAST, client_query_id DESC LIMIT $4
)
SELECT found.*, query::text, coalesce(leadline_finished_at, created_at::timestamptz) AS found_at
FROM found
LEFT JOIN LATERAL (SELECT * FROM public.client_queries WHERE id = found.client_query_id LIMIT 1) AS queries ON true
ORDER BY found.client_tag = $1::text DESC NULLS LAST, found.client_query_id DESC;

-- name: in_legacy_table
SELECT EXISTS (SELECT FROM public."google map scraped data v1" WHERE leadline.website_key(website) = $1);

-- name: lists
-- Those of the client $2, and of the aliases $1.
SELECT id, client_tag, alias, name, entries, imported_at FROM leadline.suppression_lists
WHERE client_tag = $2 OR alias = ANY ($1::text[]) OR leadline.other_alias(alias) = ANY ($1);

-- name: aliases
-- Of the account $1 or the client $2.
SELECT alias FROM leadline.aliases
WHERE account_id = ANY (ARRAY(
    SELECT $1::bigint
    UNION SELECT account_id FROM leadline.orders WHERE client_tag = $2
    UNION SELECT accounts.id FROM leadline.accounts JOIN leadline.access_codes ON access_codes.id = code_id
    WHERE client_tag = $2
));

-- name: listed
-- On the lists $1: by the name $2, the website key $3, or the keys of the places $4.
SELECT DISTINCT ON (list_id, origin) list_id, origin, name, key
FROM leadline.suppressed
WHERE list_id = ANY ($1::bigint[]) AND (
    leadline.name_key(name) ~ $2
    OR ($3::text IS NULL AND starts_with(key, 'site:') AND leadline.name_key(substr(key, 6)) ~ $2)
    OR key = ANY (leadline.covering_keys($3))
    OR key IN (
        SELECT unnest(leadline.place_keys(NULL, website_key, emails) || phone_key)
        FROM jsonb_to_recordset($4) AS place(website_key text, emails jsonb, phone_key text)
    )
)
ORDER BY list_id, origin, key DESC LIMIT $5;

-- name: forgotten
-- By the name $1 or the website key $2.
SELECT site, min(forgotten_at) AS forgotten_at FROM leadline.forgotten
WHERE key = ANY (leadline.covering_keys($2)) OR leadline.name_key(site) ~ $1
GROUP BY site ORDER BY site LIMIT $3;
