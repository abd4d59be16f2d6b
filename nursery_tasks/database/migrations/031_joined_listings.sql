-- Listings that share a phone and a building are one lead.
ALTER TABLE leadline.order_places
    ADD COLUMN line_key text,  -- of its phone; NULL for a listing that is closed or out of the area, which joins none
    ADD COLUMN joined_to text,  -- the place_key of the listing that stands for it
    ADD COLUMN listing jsonb;  -- as the source gave it, where `place` also has fields of the listings joined to it
CREATE INDEX ON leadline.order_places (order_id, line_key) WHERE line_key IS NOT NULL;
CREATE INDEX ON leadline.orders (continues) WHERE continues IS NOT NULL;

-- An earlier lead is known by its phone and building too. `premises` holds the fields of a Place that tell.
CREATE FUNCTION leadline.premises(place jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN (
    SELECT jsonb_object_agg(key, value) FROM jsonb_each(place)
    WHERE key IN ('name', 'phone', 'address', 'city', 'postcode', 'country', 'latitude', 'longitude', 'website')
);

ALTER TABLE leadline.ledger ADD COLUMN premises jsonb;
UPDATE leadline.ledger SET premises = leadline.premises(place) FROM leadline.order_places AS seen
WHERE seen.order_id = ledger.order_id AND place_key = key AND place->>'phone' IS NOT NULL;
CREATE INDEX ON leadline.ledger (leadline.line_key(premises->>'phone')) WHERE premises IS NOT NULL;
