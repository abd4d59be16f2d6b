-- name: begin_batch
-- Two imports take turns. The columns are those of Feature.
SELECT pg_advisory_xact_lock(hashtext('leadline places'));
CREATE TEMPORARY TABLE arriving_places (
    id text COLLATE "C", name text, latitude float8, longitude float8, confidence real, street text, town text,
    region text, postcode text, country text, phone text, website text, emails text[], socials text[], brand text,
    types text[], region_key text, town_key text, categories integer[]
) ON COMMIT DROP;

-- name: learn_categories
WITH given AS (
    SELECT name, given.path, known.id, known.path AS known_path
    FROM jsonb_to_recordset($1) AS given(name text, path text[])
    LEFT JOIN leadline.place_categories AS known USING (name)
), moved AS (
    UPDATE leadline.place_categories AS known SET path = given.path, changed_at = clock_timestamp()
    FROM given WHERE known.id = given.id AND given.path NOT IN ('{}', known_path)
)
INSERT INTO leadline.place_categories (id, name, path)
SELECT (SELECT coalesce(max(id), 0) FROM leadline.place_categories) + row_number() OVER (), name, path
FROM given WHERE id IS NULL;

-- name: category_ids
SELECT jsonb_object_agg(name, id) FROM leadline.place_categories;

-- name: merge
-- Returns how many were allowed in, how many are new, and how many are new or changed.
WITH allowed AS MATERIALIZED (
    SELECT * FROM arriving_places
    WHERE CASE WHEN EXISTS (SELECT FROM leadline.forgotten) THEN NOT EXISTS (
        SELECT FROM unnest(leadline.place_keys(id, leadline.website_key(website), to_jsonb(emails))) AS its(key)
        JOIN leadline.forgotten USING (key)
    ) ELSE true END
), barred AS (
    -- An earlier release may have listed it under another website.
    DELETE FROM leadline.places WHERE id = ANY (ARRAY(SELECT id FROM arriving_places EXCEPT SELECT id FROM allowed))
), changed AS (
    INSERT INTO leadline.places AS old (
        id, name, latitude, longitude, confidence, street, town, region, postcode, country, phone, website, emails,
        socials, brand, types, categories
    )
    SELECT id, name, latitude, longitude, confidence, street, town, region, postcode, country, phone, website, emails,
           socials, brand, types, categories
    FROM allowed
    ON CONFLICT (id) DO UPDATE
    SET name = excluded.name, latitude = excluded.latitude, longitude = excluded.longitude,
        confidence = excluded.confidence, street = excluded.street, town = excluded.town, region = excluded.region,
        postcode = excluded.postcode, country = excluded.country, phone = excluded.phone, website = excluded.website,
        emails = excluded.emails, socials = excluded.socials, brand = excluded.brand, types = excluded.types,
        categories = excluded.categories, changed_at = now()
    WHERE (old.name, old.latitude, old.longitude, old.confidence, old.street, old.town, old.region, old.postcode,
           old.country, old.phone, old.website, old.emails, old.socials, old.brand, old.types, old.categories)
        IS DISTINCT FROM
          (excluded.name, excluded.latitude, excluded.longitude, excluded.confidence, excluded.street, excluded.town,
           excluded.region, excluded.postcode, excluded.country, excluded.phone, excluded.website, excluded.emails,
           excluded.socials, excluded.brand, excluded.types, excluded.categories)
    RETURNING number, id, xmax = 0 AS is_new
), unlisted AS (
    DELETE FROM leadline.place_listings WHERE place = ANY (ARRAY(SELECT number FROM changed WHERE NOT is_new))
), listed AS (
    INSERT INTO leadline.place_listings (
        place, rank, latitude, longitude, category, first, second, third, postcode, country, region_key, town_key
    )
    -- Main categories come before alternates, then the surest first.
    SELECT number, ((1000 * (least(position, 2) - confidence) + position)::bigint << 40) + number,
           latitude, longitude, category, earlier[1], earlier[2], earlier[3], postcode, country, region_key, town_key
    FROM changed JOIN allowed USING (id),
         unnest(categories) WITH ORDINALITY AS listed(category, position),
         LATERAL (SELECT categories[:position - 1] AS earlier) AS before
)
SELECT (SELECT count(*) FROM allowed), count(*) FILTER (WHERE is_new), count(*) FROM changed;

-- name: vacuum
VACUUM (ANALYZE) leadline.places, leadline.place_listings, leadline.place_categories;

-- name: holdings
-- The totals, then the ten largest regions and towns. Searchable means by a trade, so not in category 0.
WITH towns AS (
    SELECT town, region, country, count(*) AS places, count(*) FILTER (WHERE categories[1] > 0) AS searchable,
           max(changed_at) AS changed_at
    FROM leadline.places GROUP BY town, region, country
)
SELECT 'all' AS kind, '' AS name, coalesce(sum(places), 0)::bigint AS places,
       coalesce(sum(searchable), 0)::bigint AS searchable, max(changed_at) AS changed_at
FROM towns
UNION ALL (
    SELECT 'region', concat_ws('-', country, region), sum(places)::bigint, NULL, NULL
    FROM towns WHERE num_nonnulls(country, region) > 0 GROUP BY 2 ORDER BY 3 DESC, 2 LIMIT 10
) UNION ALL (
    SELECT 'town', concat_ws(' ', initcap(town), region), sum(places)::bigint, NULL, NULL
    FROM towns WHERE town IS NOT NULL GROUP BY 2 ORDER BY 3 DESC, 2 LIMIT 10
)
ORDER BY kind, places DESC, name;

-- name: by_category
SELECT name, places
FROM (SELECT category, count(*) AS places FROM leadline.place_listings WHERE first IS NULL GROUP BY category) AS counts
JOIN leadline.place_categories ON id = category
WHERE $1::integer[] IS NULL OR id = ANY ($1)
ORDER BY places DESC, name;

-- name: clear
SELECT pg_advisory_xact_lock(hashtext('leadline places'));
TRUNCATE leadline.place_categories, leadline.place_listings, leadline.places;
