-- A business is known by its CID, whichever source lists it. A stored key that encodes one is given it too.
-- The others still match, because a place is also looked up by its source's own id.

-- From a feature id (0x...:0x...), a link that holds one, or a place id (ChIJ...), which encodes one.
CREATE FUNCTION leadline.cid(id text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog
AS $$
DECLARE
    hex text := substring(lower(id) FROM '(?:^|!1s)0x[0-9a-f]{1,16}:0x([0-9a-f]{1,16})(?:$|[!?&])');
    raw bytea;
    number numeric := 0;
BEGIN
    IF hex IS NOT NULL THEN
        number := ('x' || lpad(hex, 16, '0'))::bit(64)::bigint;
        number := number + CASE WHEN number < 0 THEN 18446744073709551616 ELSE 0 END;
    ELSIF id COLLATE "C" ~ '^ChIJ[A-Za-z0-9_-]{23}$' THEN
        raw := decode(translate(id, '-_', '+/') || '=', 'base64');
        IF get_byte(raw, 11) = 17 THEN
            FOR at IN REVERSE 19..12 LOOP
                number := number * 256 + get_byte(raw, at);
            END LOOP;
        END IF;
    END IF;
    RETURN nullif(number, 0)::text;
END
$$;

ALTER TABLE public.client_query_results ADD COLUMN IF NOT EXISTS leadline_cid text COLLATE "C";
DROP INDEX IF EXISTS public.leadline_results_place;
CREATE INDEX leadline_results_place ON public.client_query_results
USING hash (coalesce(leadline_cid, leadline_place_id));

-- For entries made before now: the key that they would have today.
ALTER TABLE leadline.ledger ADD COLUMN IF NOT EXISTS cid_key text;
-- The ledger outlives an order's places, and then has only its key to go by.
UPDATE leadline.ledger SET cid_key = 'id:' || coalesce((
    SELECT leadline.cid(place->>'link') FROM leadline.order_places AS seen
    WHERE seen.order_id = ledger.order_id AND place_key = ledger.key
), leadline.cid(substr(key, 4)))
WHERE starts_with(key, 'id:');
CREATE INDEX IF NOT EXISTS ledger_cid_key ON leadline.ledger (cid_key) WHERE cid_key IS NOT NULL;

INSERT INTO leadline.forgotten (key, site, forgotten_at)
SELECT 'id:' || cid, site, forgotten_at FROM leadline.forgotten, leadline.cid(substr(key, 4)) AS cid
WHERE starts_with(key, 'id:') AND cid IS NOT NULL
ON CONFLICT DO NOTHING;
