-- name: territory
-- Of the client $1, in the shape that `territory_of` reads. No row if there is no such client.
SELECT zip_codes::text[] AS postcodes,
       (SELECT jsonb_agg(area ORDER BY id) FROM leadline.territory_areas AS areas
        WHERE areas.client_tag = clients.client_tag) AS areas,
       (SELECT country FROM leadline.client_profiles AS profiles
        WHERE profiles.client_tag = clients.client_tag) AS country
FROM public.client_details AS clients WHERE client_tag = $1 LIMIT 1;

-- name: version
-- Changes whenever the territory of the client $1 does.
SELECT zip_codes::text[] AS postcodes,
       ARRAY(SELECT id FROM leadline.territory_areas WHERE client_tag = $1 ORDER BY id) AS ids
FROM public.client_details WHERE client_tag = $1 LIMIT 1;

-- name: parts
SELECT area, boundary FROM leadline.territory_areas WHERE client_tag = $1 ORDER BY id;
