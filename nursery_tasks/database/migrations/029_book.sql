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
    line_key text COLLATE "C",
    phone text,
    address text,
    -- An order's Place, or a bulk result's Listing with its query's region.
    fields jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (client_tag, id)
);
CREATE UNIQUE INDEX ON leadline.book (place_key, client_tag);
CREATE INDEX ON leadline.book (website_key);
CREATE INDEX ON leadline.book (line_key);
CREATE INDEX ON leadline.book (order_id) WHERE order_id IS NOT NULL;

-- The orders whose leads are in the book, under them or under whoever gave them first.
CREATE TABLE leadline.booked_orders (
    order_id bigint PRIMARY KEY REFERENCES leadline.orders ON DELETE CASCADE,
    booked_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- Those that left it, or never entered. Any other order that was delivered is in it, and needs no second look.
CREATE TABLE leadline.withdrawn_orders (order_id bigint PRIMARY KEY REFERENCES leadline.orders ON DELETE CASCADE);
CREATE INDEX orders_undelivered ON leadline.orders (id) WHERE delivered_at IS NULL AND (leads > 0 OR file_id IS NOT NULL);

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

-- These two are `line_key` of ledger/premises.py, and the plain cases of its `same_business`.
CREATE FUNCTION leadline.line_key(phone text) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    digits text := CASE WHEN ltrim(phone, '+0123456789') = '' THEN ltrim(phone, '+0') ELSE leadline.phone_digits(phone) END;
BEGIN
    RETURN CASE WHEN length(digits) >= 7 AND right(digits, 7) <> repeat(right(digits, 1), 7) THEN right(digits, 8) END;
END $$;

CREATE FUNCTION leadline.same_premises(phone text, address text, other_phone text, other_address text) RETURNS boolean
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
BEGIN
    IF (substring(address FROM '\d+') = substring(other_address FROM '\d+')) IS NOT true THEN RETURN false; END IF;
    RETURN leadline.same_branch(phone, '1', other_phone, '2') AND leadline.same_branch('1', address, '2', other_address);
END $$;

-- The client's rows that may be this business, and by what: an id, its website or its phone.
-- A lead from before websites kept their routes and case has only its rough key, and no name.
CREATE FUNCTION leadline.book_matches(client text, place text, source_id text, website text, line text)
RETURNS TABLE (clue text, order_id bigint, route text, phone text, address text, fields jsonb) LANGUAGE sql STABLE AS $$
    SELECT clue, order_id, route, phone, address, fields FROM (
        -- Each part has an index of its own, and OFFSET keeps the planner to it.
        SELECT 'id' AS clue, * FROM leadline.book WHERE place_key = ANY (ARRAY[place, 'id:' || source_id] COLLATE "C")
        UNION ALL
        SELECT 'site', * FROM leadline.book
        WHERE website_key = ANY (ARRAY[website COLLATE "C", leadline.rough_key(website)])
          AND (website_key = website COLLATE "C" OR (route = 'order' AND NOT fields ? 'name'))
        UNION ALL
        SELECT 'line', * FROM leadline.book WHERE line_key = line COLLATE "C"
        OFFSET 0
    ) AS found WHERE client_tag = client
$$;

CREATE FUNCTION leadline.is_same(clue text, phone text, address text, other_phone text, other_address text)
RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE clue WHEN 'id' THEN true
                 WHEN 'site' THEN leadline.same_branch(phone, address, other_phone, other_address)
                 ELSE leadline.same_premises(phone, address, other_phone, other_address) END;

-- A row of client_query_results as a row of the book. It comes as JSON, which fits an adopted table.
CREATE FUNCTION leadline.bulk_entry(result jsonb, client text, region text, given_at timestamptz) RETURNS leadline.book
LANGUAGE plpgsql AS $$
DECLARE
    source_id text := result->>'leadline_place_id';
    address text := result->>'full_address';
BEGIN
    RETURN ROW(
        NULL, client, 'bulk', NULL, (result->>'client_query_id')::bigint, given_at,
        'id:' || coalesce(
            result->>'leadline_cid', leadline.cid(result->>'place_link'), leadline.cid(source_id),
            CASE WHEN length(source_id) <= 200 THEN source_id END
        ),
        coalesce(result->>'leadline_website_key', leadline.website_key(result->>'website')),
        leadline.line_key(result->>'phone_number'), result->>'phone_number',
        CASE WHEN starts_with(address, (result->>'name') || ', ') THEN substr(address, length(result->>'name') + 3)
             ELSE address END,
        jsonb_build_object(
            'name', result->'name', 'website', result->'website', 'types', result->'types',
            'postcode', result->'zip_code', 'city', result->'city', 'place_link', result->'place_link',
            'review_count', result->'review_count', 'rating', result->'rating', 'timezone', result->'timezone',
            'latitude', result->'leadline_latitude', 'longitude', result->'leadline_longitude',
            'place_id', source_id, 'source', result->'leadline_source', 'region', region
        )
    )::leadline.book;
END $$;

-- Enters one client's bulk entries, but for the businesses that it has, or that come earlier among them.
CREATE FUNCTION leadline.enter_bulk(entries leadline.book[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM leadline.lock_book((entries[1]).client_tag);
    INSERT INTO leadline.book (client_tag, route, query_id, given_at, place_key, website_key, line_key, phone, address, fields)
    SELECT client_tag, route, query_id, given_at, place_key, website_key, line_key, phone, address, fields
    FROM (
        SELECT *, row_number() OVER (PARTITION BY place_key ORDER BY ordinality) AS nth,
               array_agg(ordinality) FILTER (WHERE website_key IS NOT NULL) OVER (PARTITION BY website_key) AS on_site,
               array_agg(ordinality) FILTER (WHERE line_key IS NOT NULL) OVER (PARTITION BY line_key) AS on_line
        FROM unnest(entries) WITH ORDINALITY
    ) AS offered
    WHERE (place_key IS NULL OR nth = 1) AND (
        SELECT true FROM (SELECT 'site', unnest(on_site) UNION ALL SELECT 'line', unnest(on_line)) AS other (clue, at)
        WHERE CASE WHEN at < ordinality THEN leadline.is_same(clue, phone, address, (entries[at]).phone, (entries[at]).address) END
        UNION ALL
        SELECT true FROM leadline.book_matches(client_tag, place_key, offered.fields->>'place_id', website_key, line_key) AS had
        WHERE leadline.is_same(clue, offered.phone, offered.address, had.phone, had.address)
        LIMIT 1
    ) IS NULL
    ORDER BY ordinality;
END $$;

-- Another worker's results enter too, and it needs no rights to our schema. It may leave the tag to the query.
CREATE FUNCTION leadline.enter_results() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    entries leadline.book[];
BEGIN
    FOR entries IN
        SELECT array_agg(leadline.bulk_entry(result, client, region, now()) ORDER BY position) FROM (
            SELECT to_jsonb(added.*) AS result, coalesce(added.client_tag::text, asked.client_tag::text) AS client,
                   asked.region, row_number() OVER () AS position
            FROM added LEFT JOIN LATERAL (
                SELECT client_tag, region::text FROM public.client_queries WHERE id = added.client_query_id LIMIT 1
            ) AS asked ON true
        ) AS results
        WHERE client IS NOT NULL GROUP BY client, position / 2000 ORDER BY client COLLATE "C", position / 2000
    LOOP
        PERFORM leadline.enter_bulk(entries);
    END LOOP;
    RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION leadline.enter_results FROM PUBLIC;

-- Triggers fire in the order of their names. After the e-mail hand-off, the books are locked for less time.
CREATE TRIGGER trg_leadline_book AFTER INSERT ON public.client_query_results REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION leadline.enter_results();

-- The books, from what is stored. Whoever gave a business first has its row.
INSERT INTO leadline.booked_orders
SELECT id, coalesce(finished_at, now()) FROM leadline.orders JOIN leadline.deliveries ON order_id = id
WHERE client_tag IS NOT NULL AND leads > 0 AND (sent OR on_its_way);
INSERT INTO leadline.withdrawn_orders
SELECT id FROM leadline.orders WHERE client_tag IS NOT NULL AND leads > 0 EXCEPT SELECT order_id FROM leadline.booked_orders;

DO $$
DECLARE
    lead record;
    entries leadline.book[] := '{}';
    usual_seqscan text := current_setting('enable_seqscan');
BEGIN
    FOR lead IN
        WITH booked AS (
            SELECT id, client_tag, booked_at,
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
        SELECT client_tag, booked_at AS given_at, order_id, position, place AS fields, website_key, place_key, paired,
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
        ORDER BY client_tag, given_at, order_id, position
    LOOP
        -- The book is empty when its lookups are planned.
        PERFORM set_config('enable_seqscan', 'off', true);
        IF (entries[1]).client_tag <> lead.client_tag OR cardinality(entries) >= (CASE WHEN lead.order_id IS NULL THEN 2000 ELSE 1 END)
        THEN
            PERFORM leadline.enter_bulk(entries);
            entries := '{}';
        END IF;
        IF lead.order_id IS NULL THEN
            entries := entries || leadline.bulk_entry(lead.fields, lead.client_tag, lead.region, lead.given_at);
            CONTINUE;
        END IF;
        INSERT INTO leadline.book (client_tag, route, order_id, given_at, place_key, website_key, line_key, phone, address, fields)
        SELECT lead.client_tag, 'order', lead.order_id, lead.given_at,
               CASE WHEN NOT same_id THEN lead.place_key END, CASE WHEN NOT same_site THEN lead.website_key END,
               leadline.line_key(lead.fields->>'phone'), lead.fields->>'phone', lead.fields->>'address',
               CASE WHEN same_site THEN '{}' ELSE lead.fields END
        FROM (
            SELECT count(*) FILTER (WHERE clue = 'id') > 0 AS same_id, count(*) FILTER (
                WHERE clue = 'site' AND had.order_id IS DISTINCT FROM lead.order_id
                  AND leadline.same_branch(lead.fields->>'phone', lead.fields->>'address', had.phone, had.address)
            ) > 0 AS same_site
            FROM leadline.book_matches(lead.client_tag, lead.place_key, lead.fields->>'place_id', lead.website_key, NULL) AS had
        ) AS known
        WHERE CASE WHEN lead.paired THEN NOT (same_id OR same_site)
                   ELSE (lead.place_key IS NOT NULL AND NOT same_id) OR (lead.website_key IS NOT NULL AND NOT same_site) END;
    END LOOP;
    PERFORM leadline.enter_bulk(entries);
    PERFORM set_config('enable_seqscan', usual_seqscan, true);
END $$;
