-- Each client's book: one row for each business that it has been given. One row is one billable lead.
-- Rows are added and deleted, never changed, and only by whoever holds `lock_book`.

CREATE TABLE leadline.book (
    id bigint GENERATED ALWAYS AS IDENTITY,
    client_tag text NOT NULL,
    route text NOT NULL CHECK (route IN ('order', 'bulk')),
    -- An order's rows enter when it ends, and leave again if its file does not arrive.
    order_id bigint REFERENCES leadline.orders ON DELETE SET NULL,
    query_id bigint,
    given_at timestamptz NOT NULL DEFAULT now(),
    -- What it is recognised by.
    place_key text COLLATE "C",
    website_key text COLLATE "C",
    phone text,
    address text,
    -- An order's Place, or a bulk result's Listing with its query's region.
    fields jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (client_tag, id)
);
CREATE UNIQUE INDEX ON leadline.book (place_key, client_tag);
CREATE INDEX ON leadline.book (website_key);
CREATE INDEX ON leadline.book (order_id) WHERE order_id IS NOT NULL;

-- The orders whose leads are in the book, under them or under whoever gave them first.
CREATE TABLE leadline.booked_orders (
    order_id bigint PRIMARY KEY REFERENCES leadline.orders ON DELETE CASCADE
);

-- What `leadline leads` has written: the rows up to an id, but for those of orders that were still on their way.
CREATE TABLE leadline.book_marks (
    client_tag text PRIMARY KEY,
    up_to bigint NOT NULL,
    awaited_orders bigint[] NOT NULL
);

-- Held until the commit, so each writer sees all that the last one entered. Take several in the order of their tags.
CREATE FUNCTION leadline.lock_book(client_tag text) RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock(hashtext('leadline book'), hashtext(client_tag));

-- These three are `is_among` of ledger/branches.py, for rows that reach the book without passing through Python.
CREATE FUNCTION leadline.phone_digits(phone text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN nullif(ltrim(regexp_replace(
    regexp_replace(replace(lower(phone), '(0)', ''), '(?<=\d)\W*(ext|x|#).*', ''), '\D', '', 'g'
), '0'), '');

CREATE FUNCTION leadline.address_words(address text) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY(
        SELECT CASE WHEN word IN ('north', 'south', 'east', 'west') THEN left(word, 1) ELSE word END
        FROM regexp_split_to_table(regexp_replace(
            lower(regexp_replace(normalize(address, NFKD), E'[\\u0300-\\u036f]', '', 'g')),
            E'(?<=\\d{5})-\\d{4}|(?<=str)a(ss|\\u00df)e\\y', '', 'g'
        ), E'[\\s!-/:-@[-^`{-~\\u2010-\\u201f]+') AS word
        WHERE word <> '' AND word <> ALL ('{st, street, ave, av, avenue, avenida, rd, road, blvd, boulevard, dr, drive,
            ln, lane, ct, court, pl, place, hwy, highway, pkwy, parkway, sq, square, ste, suite, unit, us, usa, uk,
            united, states, kingdom}')
    )
$$;

CREATE FUNCTION leadline.same_branch(phone text, address text, other_phone text, other_address text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    digits text := leadline.phone_digits(phone);
    other_digits text := leadline.phone_digits(other_phone);
BEGIN
    IF (digits LIKE '%' || other_digits OR other_digits LIKE '%' || digits) IS NOT false THEN RETURN true; END IF;
    RETURN leadline.address_words(address) <@ leadline.address_words(other_address)
        OR leadline.address_words(address) @> leadline.address_words(other_address);
END $$;

-- The client's rows that may be this business: by an id, or by its website, where the branch decides.
-- A lead from before websites kept their routes and case has only its rough key, and no name.
CREATE FUNCTION leadline.book_matches(client text, place text, source_id text, website text)
RETURNS TABLE (order_id bigint, is_same boolean, phone text, address text) LANGUAGE sql STABLE AS $$
    SELECT order_id, is_same, phone, address FROM (
        -- Each part has an index of its own, and OFFSET keeps the planner to it.
        SELECT true AS is_same, client_tag, order_id, phone, address FROM leadline.book
        WHERE place_key = ANY (ARRAY[place, 'id:' || source_id] COLLATE "C")
        UNION ALL
        SELECT false, client_tag, order_id, phone, address FROM leadline.book
        WHERE website_key = ANY (ARRAY[website COLLATE "C", leadline.rough_key(website)])
          AND (website_key = website COLLATE "C" OR (route = 'order' AND NOT fields ? 'name'))
        OFFSET 0
    ) AS found WHERE client_tag = client
$$;

-- Enters a row of client_query_results, unless the client has that business. As JSON, which fits an adopted table.
CREATE FUNCTION leadline.enter_result(result jsonb, client text, region text, given_at timestamptz) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    site text := coalesce(result->>'leadline_website_key', leadline.website_key(result->>'website'));
    source_id text := result->>'leadline_place_id';
    place text := 'id:' || coalesce(
        result->>'leadline_cid', leadline.cid(result->>'place_link'), leadline.cid(source_id),
        CASE WHEN length(source_id) <= 200 THEN source_id END
    );
BEGIN
    INSERT INTO leadline.book (client_tag, route, query_id, given_at, place_key, website_key, phone, address, fields)
    SELECT client, 'bulk', (result->>'client_query_id')::bigint, given_at, place, site,
           result->>'phone_number', result->>'full_address', jsonb_build_object(
               'name', result->'name', 'website', result->'website', 'types', result->'types',
               'postcode', result->'zip_code', 'city', result->'city', 'place_link', result->'place_link',
               'review_count', result->'review_count', 'rating', result->'rating',
               'latitude', result->'leadline_latitude', 'longitude', result->'leadline_longitude',
               'source', result->'leadline_source', 'region', region
           )
    WHERE NOT EXISTS (
        SELECT FROM leadline.book_matches(client, place, source_id, site) AS had
        WHERE is_same OR leadline.same_branch(result->>'phone_number', result->>'full_address', had.phone, had.address)
    );
END $$;

-- Another worker's results enter too, and it needs no rights to our schema. It may leave the tag to the query.
CREATE FUNCTION leadline.enter_results() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    locked text;
    found record;
BEGIN
    FOR found IN
        SELECT to_jsonb(added.*) AS result, coalesce(added.client_tag::text, asked.client_tag::text) AS client, asked.region
        FROM added
        LEFT JOIN LATERAL (
            SELECT client_tag, region::text FROM public.client_queries WHERE id = added.client_query_id LIMIT 1
        ) AS asked ON true
        ORDER BY coalesce(added.client_tag::text, asked.client_tag::text) COLLATE "C"
    LOOP
        EXIT WHEN found.client IS NULL;
        IF locked IS DISTINCT FROM found.client THEN
            locked := found.client;
            PERFORM leadline.lock_book(locked);
        END IF;
        PERFORM leadline.enter_result(found.result, found.client, found.region, now());
    END LOOP;
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION leadline.enter_results FROM PUBLIC;

-- Triggers fire in the order of their names. After the e-mail hand-off, the books are locked for less time.
CREATE TRIGGER trg_leadline_book AFTER INSERT ON public.client_query_results REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION leadline.enter_results();

-- The books, from what is stored. Whoever gave a business first has its row.
INSERT INTO leadline.booked_orders
SELECT id FROM leadline.orders JOIN leadline.deliveries ON order_id = id
WHERE client_tag IS NOT NULL AND leads > 0 AND (sent OR on_its_way);

DO $$
DECLARE
    lead record;
    usual_seqscan text := current_setting('enable_seqscan');
BEGIN
    FOR lead IN
        WITH booked AS (
            SELECT id, client_tag, finished_at,
                   EXISTS (SELECT FROM leadline.order_places WHERE order_id = id AND verdict = 'new') AS has_places
            FROM leadline.orders JOIN leadline.booked_orders ON order_id = id
        ), kept AS (
            SELECT order_id, position, place, website_key, coalesce(
                'id:' || coalesce(place->>'cid', leadline.cid(place->>'link'), leadline.cid(place->>'place_id')), place_key
            ) AS place_key
            FROM leadline.order_places WHERE verdict = 'new'
        -- Of an order whose places were pruned, the ledger has the ids and the websites, but not which go together.
        -- Side by side they make as many rows as there were leads, and each is still recognised.
        ), ids AS (
            SELECT order_id, coalesce(cid_key, key) AS place_key, row_number() OVER (PARTITION BY order_id) AS position
            FROM leadline.ledger JOIN booked ON id = order_id WHERE NOT has_places AND NOT starts_with(key, 'site:')
        ), sites AS (
            SELECT order_id, substr(key, 6) AS website_key, branch, row_number() OVER (PARTITION BY order_id) AS position
            FROM leadline.ledger JOIN booked ON id = order_id,
                 jsonb_array_elements(coalesce(branches, '[[null, null]]')) AS branch
            WHERE NOT has_places AND starts_with(key, 'site:') AND leadline.website_key(substr(key, 6)) = substr(key, 6)
        ), ordered AS (
            SELECT *, true AS paired FROM kept
            UNION ALL
            SELECT order_id, position,
                   jsonb_build_object('website', 'http://' || website_key, 'phone', branch->0, 'address', branch->1),
                   website_key, place_key, false
            FROM ids FULL JOIN sites USING (order_id, position)
        )
        SELECT client_tag, finished_at AS given_at, order_id, position, place AS fields, website_key, place_key, paired,
               NULL AS region
        FROM ordered JOIN booked ON id = order_id
        UNION ALL
        SELECT coalesce(results.client_tag::text, queries.client_tag::text), coalesce(
                   (to_jsonb(results.*)->>'created_at')::timestamptz, queries.leadline_finished_at,
                   queries.created_at::timestamptz, now()
               ), NULL, client_query_id, to_jsonb(results.*), NULL, NULL, true, queries.region::text
        FROM public.client_query_results AS results
        LEFT JOIN LATERAL (SELECT * FROM public.client_queries WHERE id = results.client_query_id LIMIT 1) AS queries ON true
        WHERE coalesce(results.client_tag::text, queries.client_tag::text) IS NOT NULL
        ORDER BY given_at, order_id, position
    LOOP
        -- The book is empty when its lookups are planned.
        PERFORM set_config('enable_seqscan', 'off', true);
        IF lead.order_id IS NULL THEN
            PERFORM leadline.enter_result(lead.fields, lead.client_tag, lead.region, lead.given_at);
            CONTINUE;
        END IF;
        INSERT INTO leadline.book (client_tag, route, order_id, given_at, place_key, website_key, phone, address, fields)
        SELECT lead.client_tag, 'order', lead.order_id, lead.given_at,
               CASE WHEN NOT same_id THEN lead.place_key END, CASE WHEN NOT same_site THEN lead.website_key END,
               lead.fields->>'phone', lead.fields->>'address',
               CASE WHEN same_site THEN '{}' ELSE lead.fields END
        FROM (
            SELECT count(*) FILTER (WHERE is_same) > 0 AS same_id, count(*) FILTER (
                WHERE NOT is_same AND had.order_id IS DISTINCT FROM lead.order_id
                  AND leadline.same_branch(lead.fields->>'phone', lead.fields->>'address', had.phone, had.address)
            ) > 0 AS same_site
            FROM leadline.book_matches(lead.client_tag, lead.place_key, lead.fields->>'place_id', lead.website_key) AS had
        ) AS known
        WHERE CASE WHEN lead.paired THEN NOT (same_id OR same_site)
                   ELSE (lead.place_key IS NOT NULL AND NOT same_id) OR (lead.website_key IS NOT NULL AND NOT same_site) END;
    END LOOP;
    PERFORM set_config('enable_seqscan', usual_seqscan, true);
END $$;
