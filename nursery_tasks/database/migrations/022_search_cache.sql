-- The answers that orders have paid for, for other orders to use.

-- One trade in one area, at one source. One order at a time, its holder, adds pages.
CREATE TABLE leadline.cached_searches (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    key text COLLATE "C" NOT NULL,
    began_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz NOT NULL,
    last_page bigint NOT NULL DEFAULT 0,
    bytes bigint NOT NULL DEFAULT 0,
    holder bigint,
    held_until timestamptz
);
CREATE INDEX ON leadline.cached_searches (key);
CREATE INDEX ON leadline.cached_searches (holder) WHERE holder IS NOT NULL;

CREATE TABLE leadline.cached_pages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    search_id bigint NOT NULL REFERENCES leadline.cached_searches ON DELETE CASCADE,
    -- The order that paid and its number for the page, which make a repeated write harmless.
    order_id bigint NOT NULL,
    number integer NOT NULL,
    asked_at timestamptz NOT NULL DEFAULT now(),
    step jsonb NOT NULL,
    places jsonb NOT NULL,
    last boolean NOT NULL,
    UNIQUE (search_id, order_id, number)
);

ALTER TABLE leadline.order_pages
    ADD asked_at timestamptz,
    ADD reused boolean NOT NULL DEFAULT false,
    ADD cache_key text,
    -- Null for a page that is not in the cache.
    ADD cache_search bigint,
    ADD cache_page bigint;
UPDATE leadline.order_pages SET asked_at = coalesce(started_at, now()) FROM leadline.orders WHERE id = order_id;
ALTER TABLE leadline.order_pages ALTER asked_at SET DEFAULT now(), ALTER asked_at SET NOT NULL;

-- A forgotten business leaves a nameless point on the map. Without it a full answer would look short, and
-- the ground around it would be taken as searched.
CREATE FUNCTION leadline.blank_forgotten(places jsonb) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN NOT EXISTS (SELECT FROM leadline.forgotten) THEN places ELSE (
        SELECT coalesce(jsonb_agg(
            CASE WHEN place->>'source' IS DISTINCT FROM 'forgotten' AND leadline.standing(
                leadline.place_keys(place->>'place_id', leadline.website_key(place->>'website'), place->'emails')
                    || ('id:' || (place->>'cid')),
                '{}'
            ) = 'forgotten' THEN jsonb_build_object(
                'source', 'forgotten',
                'name', CASE WHEN place->>'name' = '' THEN '' ELSE '-' END,
                'place_id', coalesce(place->>'place_id', md5(concat(place->>'name', place->>'address'))),
                'cid', place->'cid',
                'latitude', place->'latitude', 'longitude', place->'longitude',
                'postcode', place->'postcode', 'country', place->'country'
            ) ELSE place END ORDER BY position
        ), '[]')
        FROM jsonb_array_elements(places) WITH ORDINALITY AS listed(place, position)
    ) END
$$;
