-- The agency's tables, in public under their documented names. Where they exist we only add to them.

CREATE TABLE leadline.controls (
    name text PRIMARY KEY,
    value jsonb NOT NULL
);

-- The one row through which all daemons pace and pause the Maps provider.
CREATE TABLE leadline.provider (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    next_call_at timestamptz NOT NULL DEFAULT 'epoch',
    paused_because text,
    failed_probes integer NOT NULL DEFAULT 0,
    day date NOT NULL DEFAULT 'epoch',
    calls_that_day integer NOT NULL DEFAULT 0
);
INSERT INTO leadline.provider DEFAULT VALUES;

-- Whoever writes to an indexed table runs this function, and a database may withhold that right by default.
GRANT EXECUTE ON FUNCTION leadline.website_key TO PUBLIC;

-- Another worker may be running, so take every lock first, and let go of them all before a wait could count
-- as a deadlock.
DO $locks$
DECLARE
    usual_timeout text := current_setting('lock_timeout');
    patience interval := coalesce(nullif(usual_timeout, '0'), '60s');
    give_up_at timestamptz := clock_timestamp() + patience;
    a_moment interval := current_setting('deadlock_timeout')::interval / 5;
    wanted regclass;
    -- Results come first, because an insert there goes on to lock the others.
    tables regclass[] := ARRAY(
        SELECT oid
        FROM unnest('{client_query_results, client_queries, email_scraper_node, google map scraped data v1}'::name[])
             WITH ORDINALITY AS listed (relname, place)
        JOIN pg_class USING (relname)
        WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p')
        ORDER BY place
    );
BEGIN
    -- This mode holds up no worker, and autovacuum gives way only to a wait as long as this.
    PERFORM set_config('lock_timeout', ceil(extract(epoch FROM patience) * 1000)::text, true);
    FOREACH wanted IN ARRAY tables LOOP
        EXECUTE format('LOCK %s IN SHARE UPDATE EXCLUSIVE MODE', wanted);
    END LOOP;
    PERFORM set_config('lock_timeout', ceil(extract(epoch FROM a_moment) * 1000)::text, true);
    LOOP
        BEGIN
            FOREACH wanted IN ARRAY tables LOOP
                EXECUTE format('LOCK %s', wanted);
            END LOOP;
            EXIT;
        EXCEPTION WHEN lock_not_available THEN
            IF clock_timestamp() > give_up_at THEN RAISE; END IF;
            PERFORM pg_sleep_for(a_moment);
        END;
    END LOOP;
    PERFORM set_config('lock_timeout', usual_timeout, true);
EXCEPTION WHEN lock_not_available THEN
    RAISE '% is kept locked by Postgres process %. Try again when that transaction has ended', wanted, (
        SELECT string_agg(DISTINCT pid::text, ', ') FROM pg_locks
        WHERE relation = wanted AND granted AND pid <> pg_backend_pid()
          AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    );
END $locks$;

-- This view and this function serve the migration alone, which drops them.
CREATE VIEW leadline.their_columns AS
SELECT relname::text AS table_name, attname::text AS column_name, format_type(atttypid, NULL) AS type,
       CASE WHEN atttypid IN ('int2'::regtype, 'int4'::regtype, 'int8'::regtype) THEN 'an integer'
            WHEN typcategory = 'S' THEN 'text'
            WHEN typcategory = 'A' THEN 'an array' END AS kind,
       -- Bits 7 of a trigger's type mean BEFORE INSERT FOR EACH ROW, which may supply the value.
       attnotnull AND NOT atthasdef AND attidentity = ''
           AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = attrelid AND tgtype & 7 = 7) AS needs_value,
       EXISTS (SELECT FROM pg_index WHERE indrelid = attrelid AND indkey[0] = attnum AND indisunique)
           AS leads_unique_index
FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_type ON pg_type.oid = atttypid
WHERE relnamespace = 'public'::regnamespace AND attnum > 0 AND NOT attisdropped;

CREATE FUNCTION leadline.their_fetch_works() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'SELECT * FROM public.fetch_auto_queries(0)';
    RAISE SQLSTATE 'LL000';  -- Undoes whatever it did.
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE = 'LL000';
END $$;

DO $migration$
DECLARE
    created text[] := '{}';
    new_table text;
    api_role text;
    website_column text;
    legacy_column text;
    url_is_unique boolean;
    problems text[];
    fetch_worked boolean := leadline.their_fetch_works();
    had_trigger boolean := EXISTS (
        SELECT FROM pg_trigger
        WHERE tgrelid = to_regclass('public.client_query_results')
          AND tgname = 'trg_add_website_to_email_scraper_auto'
    );
    had_fetch_function boolean := EXISTS (
        SELECT FROM pg_proc WHERE proname = 'fetch_auto_queries' AND pronamespace = 'public'::regnamespace
    );
BEGIN
    IF to_regclass('public.client_details') IS NULL THEN
        CREATE TABLE public.client_details (
            client_tag text PRIMARY KEY,
            zip_codes text[] DEFAULT '{}',
            created_at timestamptz NOT NULL DEFAULT now()
        );
        created := created || 'client_details'::text;
    END IF;

    IF to_regclass('public.client_queries') IS NULL THEN
        CREATE TABLE public.client_queries (
            id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
            client_tag text,
            query text,
            status text DEFAULT 'auto_queued',
            api_status text,
            region text,
            latitude numeric,
            longitude numeric,
            length integer,
            created_at timestamptz NOT NULL DEFAULT now()
        );
        created := created || 'client_queries'::text;
    END IF;

    IF to_regclass('public.client_query_results') IS NULL THEN
        CREATE TABLE public.client_query_results (
            id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
            client_query_id bigint REFERENCES public.client_queries,
            client_tag text,
            name text,
            website text UNIQUE,
            types text[],
            zip_code text,
            phone_number text,
            full_address text,
            city text,
            place_link text,
            timezone text,
            review_count integer,
            rating numeric,
            created_at timestamptz NOT NULL DEFAULT now()
        );
        CREATE INDEX ON public.client_query_results (client_query_id);
        created := created || 'client_query_results'::text;
    END IF;

    IF to_regclass('public.email_scraper_node') IS NULL THEN
        CREATE TABLE public.email_scraper_node (
            id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
            client_tag text,
            url text UNIQUE,
            status text DEFAULT 'auto_queued',
            created_at timestamptz NOT NULL DEFAULT now()
        );
        created := created || 'email_scraper_node'::text;
    END IF;

    IF to_regclass('public."google map scraped data v1"') IS NULL THEN
        CREATE TABLE public."google map scraped data v1" (
            id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
            website text
        );
        created := created || 'google map scraped data v1'::text;
    END IF;

    SELECT column_name, leads_unique_index INTO website_column, url_is_unique FROM leadline.their_columns
    WHERE table_name = 'email_scraper_node' AND column_name IN ('url', 'website')
    ORDER BY column_name LIMIT 1;

    -- A table imported from a spreadsheet keeps its headings as they were typed.
    SELECT column_name INTO legacy_column FROM leadline.their_columns
    WHERE table_name = 'google map scraped data v1' AND lower(btrim(column_name)) = 'website'
    ORDER BY column_name <> 'website' LIMIT 1;
    IF legacy_column <> 'website'
       AND (SELECT relkind IN ('r', 'p') FROM pg_class WHERE oid = 'public."google map scraped data v1"'::regclass)
    THEN
        EXECUTE format(
            'ALTER TABLE public."google map scraped data v1" ADD website text GENERATED ALWAYS AS (%I) STORED',
            legacy_column
        );
    END IF;

    -- Whatever would otherwise come to light only after a search had been paid for.
    problems := ARRAY(
        SELECT CASE WHEN type IS NULL THEN format('%s has no column %s', table_name, column_name)
                    ELSE format('%s.%s is %s, not %s', table_name, column_name, type, needed) END
        FROM (VALUES
            ('client_details', 'client_tag', 'text'),
            ('client_details', 'zip_codes', 'an array'),
            ('client_queries', 'id', 'an integer'),
            ('client_queries', 'client_tag', 'text'),
            ('client_queries', 'query', 'text'),
            ('client_queries', 'status', 'text'),
            ('client_query_results', 'client_query_id', 'an integer'),
            ('client_query_results', 'website', 'text'),
            ('google map scraped data v1', 'website', 'text')
        ) AS needs (table_name, column_name, needed)
        LEFT JOIN leadline.their_columns USING (table_name, column_name)
        WHERE kind IS DISTINCT FROM needed
        UNION ALL
        SELECT format('%s.%s needs a value that we do not have (give it a default)', table_name, column_name)
        FROM leadline.their_columns
        WHERE needs_value AND CASE table_name
            WHEN 'client_query_results' THEN column_name NOT IN (
                'client_query_id', 'client_tag', 'name', 'website', 'types', 'zip_code', 'phone_number',
                'full_address', 'city', 'place_link', 'timezone', 'review_count', 'rating'
            )
            WHEN 'email_scraper_node' THEN
                NOT had_trigger AND column_name NOT IN (website_column, 'client_tag', 'status')
        END
        UNION ALL
        SELECT 'email_scraper_node has neither a url nor a website column'
        WHERE website_column IS NULL AND NOT had_trigger
    );
    IF problems <> '{}' THEN
        RAISE '%', array_to_string(problems, '; ');
    END IF;

    ALTER TABLE public.client_query_results
        ADD COLUMN IF NOT EXISTS client_tag text,
        ADD COLUMN IF NOT EXISTS name text,
        ADD COLUMN IF NOT EXISTS types text[],
        ADD COLUMN IF NOT EXISTS zip_code text,
        ADD COLUMN IF NOT EXISTS phone_number text,
        ADD COLUMN IF NOT EXISTS full_address text,
        ADD COLUMN IF NOT EXISTS city text,
        ADD COLUMN IF NOT EXISTS place_link text,
        ADD COLUMN IF NOT EXISTS timezone text,
        ADD COLUMN IF NOT EXISTS review_count integer,
        ADD COLUMN IF NOT EXISTS rating numeric;

    ALTER TABLE public.client_queries
        ADD COLUMN IF NOT EXISTS api_status text,
        ADD COLUMN IF NOT EXISTS region text,
        ADD COLUMN IF NOT EXISTS latitude numeric,
        ADD COLUMN IF NOT EXISTS longitude numeric,
        ADD COLUMN IF NOT EXISTS length integer,
        ADD COLUMN IF NOT EXISTS created_at timestamptz DEFAULT now(),
        -- The prefix keeps our columns clear of any that an agency has added.
        ADD COLUMN IF NOT EXISTS leadline_attempts integer,
        ADD COLUMN IF NOT EXISTS leadline_claim uuid,
        -- auto_processing: when the lease ends. auto_error: the next attempt, or infinity once parked.
        ADD COLUMN IF NOT EXISTS leadline_due_at timestamptz,
        ADD COLUMN IF NOT EXISTS leadline_calls integer,
        ADD COLUMN IF NOT EXISTS leadline_kept integer,
        ADD COLUMN IF NOT EXISTS leadline_dropped jsonb,
        ADD COLUMN IF NOT EXISTS leadline_finished_at timestamptz;

    IF fetch_worked AND NOT leadline.their_fetch_works() THEN
        RAISE 'fetch_auto_queries would stop working once client_queries has more columns. Declare it RETURNS '
              'SETOF client_queries with RETURNING *, or name the columns in both places, or drop it';
    END IF;

    -- Matches the claim: per client, queued rows first, then errors as they come due.
    CREATE INDEX leadline_queries_due ON public.client_queries (
        (coalesce(client_tag, '')),
        (CASE WHEN status = 'auto_queued' THEN '-infinity'
              ELSE coalesce(leadline_due_at, '1970-01-01 00:00+00') END),
        id
    ) WHERE status = 'auto_queued' OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity');
    CREATE INDEX leadline_queries_leased ON public.client_queries (id) WHERE status = 'auto_processing';

    -- Rows from before us, or from another writer, may share a key. So only ours carry one and are unique
    -- by it; theirs are found through an expression index that our own inserts never touch.
    ALTER TABLE public.client_query_results ADD COLUMN IF NOT EXISTS leadline_website_key text COLLATE "C";
    CREATE UNIQUE INDEX leadline_results_key ON public.client_query_results (leadline_website_key)
        WHERE leadline_website_key IS NOT NULL;
    CREATE INDEX leadline_results_without_key ON public.client_query_results (leadline.website_key(website))
        WHERE leadline_website_key IS NULL;
    IF (SELECT relkind IN ('r', 'p', 'm') FROM pg_class
        WHERE oid = 'public."google map scraped data v1"'::regclass)
    THEN
        CREATE INDEX leadline_legacy_key ON public."google map scraped data v1" (leadline.website_key(website));
    END IF;

    IF NOT had_trigger THEN
        ALTER TABLE public.email_scraper_node
            ADD COLUMN IF NOT EXISTS client_tag text,
            ADD COLUMN IF NOT EXISTS status text;
        -- With no unique index to conflict with, we look first: a trigger of theirs may have added the row.
        IF NOT url_is_unique THEN
            EXECUTE format(
                'CREATE INDEX leadline_email_website ON public.email_scraper_node USING hash (%I)', website_column
            );
        END IF;
        -- The parent is read by a subquery, so that no plan can scan client_queries whole.
        -- The writer's search_path stays, because their triggers on the e-mail table rely on it.
        EXECUTE format($function$
            CREATE FUNCTION leadline.hand_websites_to_email_scraper() RETURNS trigger
            LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $body$
            BEGIN
                -- A worker that inserts before it completes hands nothing over, and may have no right to.
                PERFORM FROM added
                WHERE (SELECT status FROM public.client_queries WHERE id = added.client_query_id)
                      = 'auto_completed'
                LIMIT 1;
                IF NOT FOUND THEN RETURN NULL; END IF;
                INSERT INTO public.email_scraper_node (%1$I, client_tag, status)
                SELECT added.website, added.client_tag, 'auto_queued'
                FROM added
                WHERE added.website IS NOT NULL
                  AND (SELECT status FROM public.client_queries WHERE id = added.client_query_id)
                      = 'auto_completed'
                  AND (%2$L OR (SELECT true FROM public.email_scraper_node WHERE %1$I = added.website LIMIT 1) IS NULL)
                ORDER BY added.website
                ON CONFLICT DO NOTHING;
                RETURN NULL;
            END $body$
        $function$, website_column, url_is_unique);
        CREATE TRIGGER trg_add_website_to_email_scraper_auto
            AFTER INSERT ON public.client_query_results REFERENCING NEW TABLE AS added
            FOR EACH STATEMENT EXECUTE FUNCTION leadline.hand_websites_to_email_scraper();
    END IF;

    -- For other workers. It takes no lease: the daemon gives such rows a grace period instead.
    IF NOT had_fetch_function THEN
        CREATE FUNCTION public.fetch_auto_queries(p_batch_size integer) RETURNS SETOF public.client_queries
        LANGUAGE sql SET search_path FROM CURRENT AS $body$
            WITH due AS MATERIALIZED (
                SELECT id, status <> 'auto_queued' AS is_retry FROM public.client_queries
                WHERE (status = 'auto_queued'
                       OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity'))
                  AND (status = 'auto_queued' OR coalesce(leadline_due_at, '-infinity') <= now())
                ORDER BY is_retry, id
                LIMIT greatest(p_batch_size, 0)
                FOR UPDATE SKIP LOCKED
            ), taken AS (
                UPDATE public.client_queries
                SET status = 'auto_processing', leadline_claim = NULL, leadline_due_at = NULL
                WHERE id IN (SELECT id FROM due)
                RETURNING *
            )
            SELECT taken.* FROM taken JOIN due USING (id) ORDER BY due.is_retry, id
        $body$;
        REVOKE ALL ON FUNCTION public.fetch_auto_queries FROM PUBLIC;
    END IF;

    -- Supabase opens whatever appears in public to anyone who has the project's public key.
    FOREACH new_table IN ARRAY created LOOP
        IF to_regrole('anon') IS NOT NULL OR to_regrole('authenticated') IS NOT NULL THEN
            EXECUTE format('ALTER TABLE public.%I ENABLE ROW LEVEL SECURITY', new_table);
        END IF;
        IF to_regrole('service_role') IS NOT NULL THEN
            EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON public.%I TO service_role', new_table);
        END IF;
    END LOOP;
    FOR api_role IN SELECT rolname FROM pg_roles WHERE rolname IN ('anon', 'authenticated') LOOP
        FOREACH new_table IN ARRAY created LOOP
            EXECUTE format('REVOKE ALL ON public.%I FROM %I', new_table, api_role);
            CONTINUE WHEN new_table = 'client_details';
            EXECUTE format(
                'REVOKE ALL ON SEQUENCE %s FROM %I',
                pg_get_serial_sequence(format('public.%I', new_table), 'id'), api_role
            );
        END LOOP;
        IF NOT had_fetch_function THEN
            EXECUTE format('REVOKE ALL ON FUNCTION public.fetch_auto_queries FROM %I', api_role);
        END IF;
    END LOOP;
    IF NOT had_fetch_function AND to_regrole('service_role') IS NOT NULL THEN
        GRANT EXECUTE ON FUNCTION public.fetch_auto_queries TO service_role;
    END IF;
END $migration$;

DROP VIEW leadline.their_columns;
DROP FUNCTION leadline.their_fetch_works;

-- Their own fetch_auto_queries leaves an earlier lease on a row that it takes. That would expire under its
-- worker, and the search would be paid for twice. Our own claims always set a new lease.
CREATE FUNCTION leadline.forget_lease() RETURNS trigger LANGUAGE plpgsql SET search_path = '' AS $$
BEGIN
    NEW.leadline_claim := NULL;
    NEW.leadline_due_at := NULL;
    RETURN NEW;
END $$;

CREATE TRIGGER leadline_forget_lease BEFORE UPDATE ON public.client_queries FOR EACH ROW
    WHEN (NEW.leadline_claim = OLD.leadline_claim AND NEW.leadline_due_at = OLD.leadline_due_at
          AND NEW.status = 'auto_processing' AND OLD.status IS DISTINCT FROM 'auto_processing')
    EXECUTE FUNCTION leadline.forget_lease();

CREATE FUNCTION leadline.announce_queries() RETURNS trigger LANGUAGE plpgsql SET search_path = '' AS $$
BEGIN
    PERFORM pg_notify('leadline', 'queries');
    RETURN NULL;
END $$;

CREATE TRIGGER leadline_announce_new AFTER INSERT ON public.client_queries
    FOR EACH STATEMENT EXECUTE FUNCTION leadline.announce_queries();
CREATE TRIGGER leadline_announce_requeued AFTER UPDATE ON public.client_queries
    FOR EACH ROW WHEN (NEW.status = 'auto_queued') EXECUTE FUNCTION leadline.announce_queries();
