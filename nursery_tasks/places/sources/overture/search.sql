-- name: version
SELECT max(changed_at) FROM leadline.place_categories;

-- name: categories
SELECT id, name, path FROM leadline.place_categories;

-- name: page
-- $1 the wanted categories. $2 by category id: 2 if wanted, 1 if related, else 0. $3 the limit, $4 the offset.
-- A place counts under the first wanted category that it has, and as an alternate only if its main one is related.
SELECT id, name, latitude, longitude, street, town, region, postcode, country, phone, website, emails,
       socials, brand, types
FROM (
    SELECT rank FROM ({listings}) AS listings
    WHERE first IS NULL
       OR ($2::smallint[])[first] = 1 AND (second IS NULL OR $2[second] < 2) AND (third IS NULL OR $2[third] < 2)
    ORDER BY rank LIMIT $3 OFFSET $4
) AS page,
LATERAL (SELECT * FROM leadline.places WHERE number = rank & ((1::bigint << 40) - 1) OFFSET 0) AS place
ORDER BY rank;

-- name: any
-- Takes the page's parameters, so that the listings below serve both.
SELECT EXISTS ({listings}), $2::smallint[], $3::bigint, $4::bigint;

-- name: in_view
SELECT rank, first, second, third FROM leadline.place_listings
WHERE category = ANY ($1::integer[]) AND latitude BETWEEN $5 AND $6
  AND (abs(longitude - $7) <= $8 OR abs(longitude - $7) >= 360 - $8)

-- name: in_postcode
-- Those that state no postcode come from the view, if there is one.
SELECT rank, first, second, third FROM leadline.place_listings
WHERE category = ANY ($1::integer[]) AND postcode >= $9 AND postcode < $10 AND (country = $11) IS NOT false
UNION ALL
SELECT rank, first, second, third FROM leadline.place_listings
WHERE category = ANY ($1::integer[]) AND latitude BETWEEN $5 AND $6 AND postcode IS NULL
  AND (abs(longitude - $7) <= $8 OR abs(longitude - $7) >= 360 - $8)

-- name: in_named
-- $6 and $7 are two spellings of one region.
SELECT rank, first, second, third FROM leadline.place_listings
WHERE category = ANY ($1::integer[]) AND ($8::text IS NULL OR town_key = $8)
  AND ($6::text IS NULL OR region_key = $6 OR region_key = $7) AND (country = $5) IS NOT false
