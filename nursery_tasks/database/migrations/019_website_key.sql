-- What two spellings of one web address have in common: http://www.Acme.test/?utm_source=x is acme.test.
--
-- Indexes are built on this function, which sets its limits:
--   * A change to any result needs a new migration that also rebuilds those indexes.
--   * Roles without USAGE on our schema run it when they write, so it names nothing of ours.
--   * It never raises, and has no EXCEPTION block either: those cannot run in a parallel query.
-- A parameter is kept unless its name or its value speaks of tracking: a lost lead is worse than a repeated one.
--
-- Unlike the first version, it keeps #/ routes and the letter case of short links, reads %3F as ?, and knows
-- tracking parameters by their kind. The stored keys follow, below. No row is deleted.

LOCK public.client_query_results IN SHARE ROW EXCLUSIVE MODE;

CREATE OR REPLACE FUNCTION leadline.website_key(website text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog
AS $$
DECLARE
    blank CONSTANT text := E' \t\n\r\f';
    -- "C" keeps the result the same under every locale, and is the fastest.
    url text COLLATE "C" := btrim(website, blank);
    host text COLLATE "C";
    path text COLLATE "C";
    query text COLLATE "C";
    target text COLLATE "C";
    code text;
    route text COLLATE "C";
    route_query text;
BEGIN
    IF octet_length(url) > 8000 THEN
        RETURN 'sha256:' || encode(sha256(replace(url, chr(92), '/')::bytea), 'hex');
    END IF;

    -- Each round takes off one redirect wrapper. Keep the list in step with places/websites.py.
    FOR wrappers IN 0..3 LOOP
        IF octet_length(url) > length(url) THEN
            url := lower(lower(url) COLLATE "default");
            -- No-break spaces and invisible marks come with copying and pasting.
            url := btrim(regexp_replace(url, E'[\\u00a0\\u200b-\\u200f\\u202a-\\u202e\\ufeff]', '', 'g'), blank);
        END IF;
        url := lower(url);
        IF strpos(url, '#') > 0 THEN
            -- Old Facebook and Twitter links name the page after "#!".
            url := regexp_replace(url, '((?:facebook|twitter)[.]com)/[^#/]*#!?/', E'\\1/');
            -- A route names a page. Any other fragment is a place on one.
            url := split_part(url, '#', 1) || coalesce(substring(url FROM '^[^#]*(#(?:[!/]|[a-z]+/)[^#]*)'), '');
        END IF;
        url := CASE
            WHEN starts_with(url, 'https://') THEN ltrim(substr(url, 9), '/')
            WHEN starts_with(url, 'http://') THEN ltrim(substr(url, 8), '/')
            WHEN starts_with(url, '//') THEN substr(url, 3)
            ELSE url
        END;
        EXIT WHEN wrappers = 3 OR strpos(url, '?') = 0 OR url !~ (
            '^(?:www[.])?(?:(?:google(?:[.][a-z]{2,3}){1,2})?/(?:url|aclk)|(?:[a-z]+[.])?facebook[.]com/l[.]php'
            '|l[.]instagram[.]com/?|youtube[.]com/redirect|linkedin[.]com/redir/redirect|yelp[.]com/biz_redir'
            '|[a-z0-9]+[.]safelinks[.]protection[.]outlook[.]com/?)[?]');
        target := substring(url FROM '[?&](?:q|u|url|adurl)=([^&]+)');
        EXIT WHEN target IS NULL;
        -- Only ASCII is decoded: other bytes need not be valid text. %25 goes last, to decode once.
        FOR code IN SELECT DISTINCT m[1] FROM regexp_matches(target, '%(2[0-46-9a-f]|[3-7][0-9a-f])', 'g') m LOOP
            target := replace(target, '%' || code, chr(get_byte(decode(code, 'hex'), 0)));
        END LOOP;
        url := btrim(replace(target, '%25', '%'), blank);
    END LOOP;

    -- One spelling for each character: escaped when it is a space or not ASCII, plain when it may be.
    IF url ~ '[^!"$&-~]' THEN
        SELECT string_agg(CASE
            WHEN m[1] ~ '^%(?:2[17-9cde]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e)'
                THEN lower(chr(get_byte(decode(substr(m[1], 2), 'hex'), 0)) COLLATE "C")
            WHEN m[1] ~ '^[!-~]' THEN m[1]
            ELSE regexp_replace(encode(m[1]::bytea, 'hex'), '(..)', E'%\\1', 'g')
        END, '' ORDER BY n) INTO url
        FROM regexp_matches(url, '%[0-9a-f]{2}|%|[!-$&-~]+|[^!-~]+', 'g') WITH ORDINALITY AS piece (m, n);
        -- Some listings escape the query with the rest of the address.
        target := substring(url FROM '%(?:25)?3f[a-z0-9_.-]+(?:=|%(?:25)?3d).*');
        IF target IS NOT NULL THEN
            url := left(url, -length(target)) || regexp_replace(regexp_replace(regexp_replace(
                target, '%(?:25)?3f', '?', 'g'), '%(?:25)?3d', '=', 'g'), '%(?:25)?26', '&', 'g');
        END IF;
        IF strpos(url, '#') > 0 THEN
            route := ltrim(split_part(url, '#', 2), '!/');
            -- The route's parameters are sifted with the others, and go back to it afterwards.
            url := split_part(url, '#', 1) || coalesce(substring(route FROM '[?].*'), '');
        END IF;
    END IF;

    path := split_part(url, '?', 1);
    query := substr(url, length(path) + 2);
    host := split_part(path, '/', 1);
    path := rtrim(substr(path, length(host) + 1), '/');

    IF strpos(host, ':') > 0 THEN
        host := regexp_replace(host, '^.*@|:(?:80|443)?$', '', 'g');
    END IF;
    host := rtrim(host, '.');
    IF starts_with(host, 'www.') THEN
        host := substr(host, 5);
    END IF;
    IF strpos(path, '.') > 0 THEN
        path := regexp_replace(path, '/(?:index|default)[.](?:html?|php|aspx?)$', '');
    END IF;

    IF split_part(host, '.', -2) IN ('facebook', 'fb', 'instagram', 'twitter', 'x', 'tiktok', 'linkedin')
        AND host LIKE '%.com'
    THEN
        route := NULL;
        -- m.facebook.com and de-de.facebook.com show the same page, and so do its tabs.
        host := substring(host FROM '[a-z]+[.]com$');
        host := CASE host WHEN 'fb.com' THEN 'facebook.com' WHEN 'twitter.com' THEN 'x.com' ELSE host END;
        IF host = 'facebook.com' THEN
            path := regexp_replace(path, '^/pg(?=/)|(?<=.)/(?:about|home|menu|photos|posts|reviews|timeline)$', '', 'g');
            -- A page's number is its identity, whichever name is written before it.
            target := CASE path
                WHEN '/profile.php' THEN substring(query FROM '(?:^|&)id=([0-9]+)')
                ELSE substring(path FROM '^/(?:(?:p|pages|people)/.*[/-]|[^/]*-)([0-9]{11,})$')
            END;
            path := coalesce('/' || target, path);
        END IF;
        -- Scripts such as photo.php, and searches, are told apart only by their parameters.
        IF path !~ '[.]php$|^/(?:watch|photo|search|profile/view)(?:/|$)' THEN
            query := '';
        END IF;
    ELSIF path <> '' AND host IN (
        'bit.ly', 'bitly.com', 'j.mp', 'goo.gl', 'maps.app.goo.gl', 'g.co', 'share.google', 'forms.gle', 'posts.gle',
        't.co', 't.ly', 'ow.ly', 'buff.ly', 'cutt.ly', 'is.gd', 'v.gd', 'tiny.cc', 'shorturl.at', 's.id', 'qrco.de',
        'lnkd.in', 'youtu.be', 'amzn.to', 'a.co', 'etsy.me', 'wp.me', 'pin.it', 'lin.ee', 'naver.me', 'fb.watch'
    ) THEN
        -- A short link's code is told from another by its letter case.
        target := regexp_replace(substr(website, strpos(lower(website COLLATE "C"), host)), '%(?:25)*2f', '/', 'gi');
        path := coalesce(substr(target, nullif(strpos(lower(target), path), 0), length(path)), path);
    END IF;

    -- Nothing but utm_ parameters is by far the commonest case, and needs no regular expression.
    IF query <> '' AND NOT (
        starts_with(query, 'utm_') AND strpos(query, '?') = 0 AND strpos(replace(query, '&utm_', ''), '&') = 0
    ) THEN
        -- Every parameter gets an "&" of its own on each side. Some sites append a second "?".
        query := '&' || replace(replace(replace(query, '&amp;', '&'), '?', '&'), '&', '&&') || '&';
        -- A numeric cid is an identity, as on maps.google.com; any other names a campaign.
        query := btrim(regexp_replace(query,
            '&(?:(?:(?:utm|mtm|pk|hsa|mc|gad)_|wt[.]|_ga|_hs|__hs|__tn__|__cft__|cid=[0-9]*[^0-9&])[^&]*'
            '|(?:[a-z]*clid|gclsrc|[gw]braid|srsltid|igshid|igsh|mibextid|mkt_tok|_gl|g_st|yext|veh|gmb|utm|trk'
            '|(?:[a-z]+_)?(?:source|medium|campaign|cmp)|sourceid|campaignid|cmpid|(?:e|ex|i|m|s|s_|sc_)cid'
            '|seo_id|src|ref|ref_|referrer|si|lang|hl|locale|phpsessid|jsessionid)(?:=[^&]*)?)&', '', 'g'), '&');
        IF query <> '' THEN
            -- Those of no known name, by their kind. Keep these in step with places/tracking.py.
            SELECT path || coalesce('?' || string_agg(DISTINCT parameter, '&' ORDER BY parameter)
                       FILTER (WHERE NOT of_route), ''),
                   string_agg(DISTINCT parameter, '&' ORDER BY parameter) FILTER (WHERE of_route)
            INTO path, route_query
            FROM unnest(string_to_array(query, '&')) AS parameter, LATERAL (
                SELECT coalesce(parameter = ANY (string_to_array(replace(route, '?', '&'), '&')), false)
            ) AS its (of_route)
            WHERE parameter <> '' AND (
                parameter ~ '^[^=]*(?:store|shop|branch|loc|clinic|office|practice|venue|dealer|agent|hotel)'
                OR NOT (
                    parameter ~ ('^(?:[^=]*[_.-])?(?:utm[a-z]*|track(?:ing|er)?|trk|click|campaign|aff(?:iliate)?'
                        '|refer(?:r?er|ral)|(?:lead|traffic|ad)source|promo|session|xtor|gmb|gbp)'
                        '(?:[_.-]?(?:id|code|name))?(?:=|$)')
                    OR parameter ~ '^(?:[^=]*[_.-])?(?:ref|src|via|from|origin|channel)=[^0-9]*$'
                    OR parameter ~ ('=(?:google|gmb|gbp|g?maps|organic|yext|bing|yelp|facebook|instagram)'
                        '(?:[_.+-]|%20|my|business|profile|maps?|places|local|listings?|organic|website|com)*$')
                )
            );
        END IF;
    END IF;

    url := host || path;
    IF route IS NOT NULL THEN
        route := rtrim(split_part(route, '?', 1), '/') || coalesce('?' || route_query, '');
        IF route !~ '^(?:home|index|main|about(?:-?us)?|contact(?:-?us)?)?$' THEN
            url := url || '#/' || route;
        END IF;
    END IF;
    IF length(url) > 400 THEN
        RETURN left(url, 300) || '#' || encode(sha256(replace(url, chr(92), '%5c')::bytea), 'hex');
    END IF;
    RETURN nullif(url, '');
END
$$;

-- A key without its route and its letter case. Lists and the ledger hold such keys, whose addresses are gone.
CREATE FUNCTION leadline.rough_key(website_key text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN lower(split_part(website_key, '#/', 1) COLLATE "C");

-- The keys that cover a website key: itself, its rough key, the pages above it, its host and the domains above that.
-- A key that ends in "?" covers one page, and nothing beneath it.
CREATE OR REPLACE FUNCTION leadline.covering_keys(website_key text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog
AS $$
DECLARE
    rough text COLLATE "C" := leadline.rough_key(website_key);
    rest text COLLATE "C" := split_part(rough, '?', 1);
    keys text[] := ARRAY['site:' || website_key, 'site:' || rough || '?'];
BEGIN
    IF rough <> website_key THEN
        keys := keys || ('site:' || rough) || ('site:' || split_part(website_key, '?', 1));
    END IF;
    WHILE strpos(rest, '/') > 0 LOOP
        keys := keys || ('site:' || rest);
        rest := left(rest, -strpos(reverse(rest), '/'));
    END LOOP;
    rest := split_part(rest, ':', 1);
    WHILE strpos(rest, '.') > 0 LOOP
        keys := keys || ('site:' || rest);
        rest := substr(rest, strpos(rest, '.') + 1);
    END LOOP;
    RETURN keys;
END
$$;

DO $$
DECLARE
    stale regclass;
BEGIN
    FOR stale IN
        SELECT DISTINCT objid FROM pg_depend JOIN pg_class ON pg_class.oid = objid
        WHERE classid = 'pg_class'::regclass AND relkind = 'i' AND refclassid = 'pg_proc'::regclass
          AND refobjid = 'leadline.website_key(text)'::regprocedure
    LOOP
        EXECUTE format('REINDEX INDEX %s', stale);
    END LOOP;
    -- Two results may now share a key. Without one of their own they are found by the index on the function.
    -- The test spares a published table with no replica identity, which refuses even an empty UPDATE.
    IF EXISTS (SELECT FROM public.client_query_results WHERE leadline_website_key <> leadline.website_key(website)) THEN
        UPDATE public.client_query_results SET leadline_website_key = NULL
        WHERE leadline_website_key <> leadline.website_key(website);
    END IF;
END $$;

-- What becomes of a key whose address was not kept; NULL if it stays. One with a "#" ends in a digest.
CREATE FUNCTION leadline.rekeyed(key text) RETURNS text LANGUAGE sql
RETURN CASE WHEN key ~ '[?]|%(?:25)?3f' AND strpos(key, '#') = 0 THEN nullif(leadline.website_key(key), key) END;

-- A key that loses its last parameter must not come to cover a host, which many businesses may share.
CREATE FUNCTION leadline.relisted(key text) RETURNS text LANGUAGE sql
RETURN CASE WHEN starts_with(key, 'site:') THEN 'site:' || regexp_replace(leadline.rekeyed(substr(key, 6)), '^[^?]+$', E'\\&?') END;

INSERT INTO leadline.suppressed (key, list_id, origin, name)
SELECT leadline.relisted(key), list_id, origin, name FROM leadline.suppressed WHERE leadline.relisted(key) IS NOT NULL
ON CONFLICT DO NOTHING;

INSERT INTO leadline.forgotten (key, site, forgotten_at)
SELECT leadline.relisted(key), site, forgotten_at FROM leadline.forgotten WHERE leadline.relisted(key) IS NOT NULL
ON CONFLICT DO NOTHING;

INSERT INTO leadline.site_findings (key, findings, read_at)
SELECT leadline.rekeyed(key), findings, read_at FROM leadline.site_findings WHERE leadline.rekeyed(key) IS NOT NULL
ORDER BY read_at DESC
ON CONFLICT DO NOTHING;

-- Exports go on finding the reading of a result whose key is now finer.
INSERT INTO leadline.site_findings (key, findings, read_at)
SELECT finer, findings, read_at
FROM public.client_query_results, leadline.website_key(website) AS finer
JOIN leadline.site_findings ON key = leadline.rough_key(finer) COLLATE "default" AND key <> finer
WHERE leadline_website_key IS NULL AND EXISTS (SELECT FROM leadline.site_findings)
ON CONFLICT DO NOTHING;

-- The phone and address of each lead that had this website. NULL if they are not known: then it stands for all.
ALTER TABLE leadline.ledger ADD branches jsonb;

WITH leads AS (
    SELECT ledger.*, position, 'site:' || leadline.website_key(place->>'website') AS new_key,
           jsonb_build_array(place->'phone', place->'address') AS branch
    FROM leadline.order_places
    JOIN leadline.ledger ON ledger.order_id = order_places.order_id AND key = 'site:' || website_key
    WHERE verdict = 'new' AND leadline.website_key(place->>'website') IS NOT NULL
), entries AS (
    SELECT account_id, new_key AS key, order_id, source, place_id, latitude, longitude, branch, position FROM leads
    UNION ALL
    -- The entry under the old key stays, and stands for nobody.
    SELECT account_id, key, order_id, source, place_id, latitude, longitude, NULL, position FROM leads WHERE key <> new_key
)
INSERT INTO leadline.ledger (account_id, key, order_id, source, place_id, latitude, longitude, branches)
SELECT DISTINCT ON (key, order_id) account_id, key, order_id, source, place_id, latitude, longitude,
       coalesce(jsonb_agg(branch) FILTER (WHERE branch IS NOT NULL) OVER (PARTITION BY key, order_id), '[]')
FROM entries ORDER BY key, order_id, position
ON CONFLICT (key, order_id) DO UPDATE SET branches = excluded.branches;

INSERT INTO leadline.ledger (account_id, key, order_id, source, place_id, latitude, longitude)
SELECT DISTINCT ON (new_key, order_id) account_id, 'site:' || new_key, order_id, source, place_id, latitude, longitude
FROM leadline.ledger, leadline.rekeyed(substr(key, 6)) AS new_key
WHERE starts_with(key, 'site:') AND branches IS NULL AND new_key IS NOT NULL
ON CONFLICT (key, order_id) DO UPDATE SET branches = NULL;

UPDATE leadline.order_places SET website_key = leadline.website_key(place->>'website')
WHERE website_key <> leadline.website_key(place->>'website');

DROP FUNCTION leadline.relisted, leadline.rekeyed;
