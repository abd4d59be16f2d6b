-- `export` and `why` reach one client's rows without reading any other's.

CREATE INDEX leadline_queries_client ON public.client_queries (client_tag);
DO $$ BEGIN
    -- An adopted table may have no key.
    IF NOT EXISTS (
        SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
        WHERE indrelid = 'public.client_queries'::regclass AND attname = 'id' AND indpred IS NULL AND indisvalid
    ) THEN
        CREATE INDEX leadline_queries_id ON public.client_queries (id);
    END IF;
END $$;

CREATE INDEX leadline_results_client ON public.client_query_results (client_tag) WHERE client_tag IS NOT NULL;
-- Another worker may leave the tag to the query.
CREATE INDEX leadline_results_untagged ON public.client_query_results (client_query_id) WHERE client_tag IS NULL;

-- A website key, spelt so that it begins with the same spelling of each key that covers it:
-- shop.acme.test/a is tset.emca.pohs./a/ and acme.test is tset.emca.
-- Parameters, a fragment and letter case are left out.
CREATE FUNCTION leadline.site_prefix(website_key text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN lower((
    reverse(split_part(translate(website_key, '/:?#', '////'), '/', 1)) || '.'
    || CASE WHEN strpos(split_part(translate(website_key, '#', '?'), '?', 1), '/') = 0 THEN ''
            ELSE substr(split_part(translate(website_key, '#', '?'), '?', 1), strpos(website_key, '/')) || '/' END
) COLLATE "C");
-- Whoever writes a result runs it.
GRANT EXECUTE ON FUNCTION leadline.site_prefix TO PUBLIC;
CREATE INDEX leadline_results_site ON public.client_query_results
    ((leadline.site_prefix(coalesce(leadline_website_key, leadline.website_key(website))) COLLATE "C"));

CREATE INDEX IF NOT EXISTS bulk_usage_client_tag_idx ON leadline.bulk_usage (client_tag);
CREATE INDEX ON leadline.orders (client_tag, id) WHERE client_tag IS NOT NULL;
CREATE INDEX IF NOT EXISTS ledger_order_id_idx ON leadline.ledger (order_id);
