-- name: lock
-- One writer of clients or queries at a time, so that two imports of a file cannot both find it new.
SELECT pg_advisory_xact_lock(hashtext('leadline imports'));

-- name: tags
SELECT DISTINCT client_tag FROM public.client_details WHERE client_tag IS NOT NULL;

-- name: territories
-- Of the clients $1, or of all.
SELECT client_tag, coalesce(array_remove(zip_codes::text[], NULL), '{}') AS postcodes,
       (SELECT jsonb_agg(area ORDER BY id) FROM leadline.territory_areas AS areas
        WHERE areas.client_tag = clients.client_tag) AS areas
FROM public.client_details AS clients
WHERE client_tag IS NOT NULL AND ($1::text[] IS NULL OR client_tag = ANY ($1))
ORDER BY client_tag;

-- name: remove_areas
DELETE FROM leadline.territory_areas WHERE client_tag = ANY ($1);

-- name: remove_area
DELETE FROM leadline.territory_areas WHERE client_tag = $1 AND area->>'label' = $2;

-- name: add_area
INSERT INTO leadline.territory_areas (client_tag, area, boundary) VALUES ($1, $2, $3);

-- name: update
-- This and the next take rows as JSON, which fits whatever types an adopted table has.
UPDATE public.client_details AS clients SET zip_codes = given.zip_codes
FROM jsonb_populate_recordset(NULL::public.client_details, $1) AS given
WHERE clients.client_tag = given.client_tag;

-- name: insert
INSERT INTO public.client_details (client_tag, zip_codes)
SELECT client_tag, zip_codes FROM jsonb_populate_recordset(NULL::public.client_details, $1);
