-- What two spellings of one web address have in common: http://www.Acme.test/?utm_source=x is acme.test.
--
-- Indexes are built on this function, which sets its limits:
--   * A change to any result needs a new migration that also rebuilds those indexes.
--   * Roles without USAGE on our schema run it when they write, so it names nothing of ours.
--   * It never raises, and has no EXCEPTION block either: those cannot run in a parallel query.
-- Parameters that it does not know are kept, because a lost lead is worse than a repeated one.
CREATE FUNCTION leadline.website_key(website text) RETURNS text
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
            url := split_part(regexp_replace(url, '((?:facebook|twitter)[.]com)/[^#/]*#!?/', E'\\1/'), '#', 1);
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
    IF url ~ '[^!-$&-~]' THEN
        SELECT string_agg(CASE
            WHEN m[1] ~ '^%(?:2[17-9cde]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5f|7e)'
                THEN lower(chr(get_byte(decode(substr(m[1], 2), 'hex'), 0)) COLLATE "C")
            WHEN m[1] ~ '^[!-~]' THEN m[1]
            ELSE regexp_replace(encode(m[1]::bytea, 'hex'), '(..)', E'%\\1', 'g')
        END, '' ORDER BY n) INTO url
        FROM regexp_matches(url, '%[0-9a-f]{2}|%|[!-$&-~]+|[^!-~]+', 'g') WITH ORDINALITY AS piece (m, n);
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

    IF host ~ '(?:^|[.])(?:facebook|fb|instagram|twitter|x|tiktok|linkedin)[.]com$' THEN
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
        IF strpos(query, '&') > 0 THEN
            SELECT string_agg(DISTINCT parameter, '&' ORDER BY parameter) INTO query
            FROM unnest(string_to_array(query, '&')) AS parameter
            WHERE parameter <> '';
        END IF;
        IF query <> '' THEN
            path := path || '?' || query;
        END IF;
    END IF;

    url := host || path;
    IF length(url) > 400 THEN
        RETURN left(url, 300) || '#' || encode(sha256(replace(url, chr(92), '%5c')::bytea), 'hex');
    END IF;
    RETURN nullif(url, '');
END
$$;
