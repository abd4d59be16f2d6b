-- Every stored lead says where it came from, which place it is and where that lies.

ALTER TABLE public.client_query_results
    ADD COLUMN IF NOT EXISTS leadline_source text,
    ADD COLUMN IF NOT EXISTS leadline_place_id text COLLATE "C",
    ADD COLUMN IF NOT EXISTS leadline_latitude double precision,
    ADD COLUMN IF NOT EXISTS leadline_longitude double precision;
-- A hash has no limit on the length of an id.
CREATE INDEX leadline_results_place ON public.client_query_results USING hash (leadline_place_id);

ALTER TABLE leadline.ledger
    ADD source text, ADD place_id text, ADD latitude double precision, ADD longitude double precision;

-- Of the two sources so far, only the provider's calls were counted.
CREATE VIEW leadline.order_sources AS
SELECT id, CASE WHEN sum(calls) OVER (PARTITION BY coalesce(continues, id)) > 0 THEN 'provider' ELSE 'overture' END AS name
FROM leadline.orders;

UPDATE leadline.order_places SET place = place || jsonb_build_object('source', name)
FROM leadline.order_sources WHERE id = order_id;

UPDATE leadline.ledger SET source = name, place_id = CASE WHEN starts_with(key, 'id:') THEN substr(key, 4) END
FROM leadline.order_sources WHERE id = order_id;

DROP VIEW leadline.order_sources;

UPDATE leadline.ledger
SET place_id = place->>'place_id', latitude = (place->>'latitude')::float8, longitude = (place->>'longitude')::float8
FROM leadline.order_places, unnest(ARRAY[place_key, 'site:' || website_key]) AS its (key)
WHERE verdict = 'new' AND ledger.order_id = order_places.order_id AND ledger.key = its.key;

-- 'forgotten', 'suppressed' or NULL, for a business with these keys and an owner with these lists.
CREATE FUNCTION leadline.standing(keys text[], lists bigint[]) RETURNS text
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN CASE
        WHEN EXISTS (SELECT FROM leadline.forgotten WHERE key = ANY (keys)) THEN 'forgotten'
        WHEN (SELECT bool_or(list_id = ANY (lists)) FROM leadline.suppressed WHERE key = ANY (keys)) THEN 'suppressed'
    END;
END $$;

-- The keys that a bulk result answers to.
CREATE FUNCTION leadline.result_keys(place_id text, website_key text, phone text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY['id:' || place_id, leadline.phone_key(phone)] || leadline.covering_keys(website_key);
