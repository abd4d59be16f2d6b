-- Listings that share a phone and a building are one lead.
ALTER TABLE leadline.order_places
    ADD COLUMN line_key text,  -- of its phone; NULL for a listing that is closed or out of the area, which joins none
    ADD COLUMN joined_to text,  -- the place_key of the listing that stands for it
    ADD COLUMN listing jsonb;  -- as the source gave it, where `place` also has fields of the listings joined to it
CREATE INDEX ON leadline.order_places (order_id, line_key) WHERE line_key IS NOT NULL;
CREATE INDEX ON leadline.orders (continues) WHERE continues IS NOT NULL;
