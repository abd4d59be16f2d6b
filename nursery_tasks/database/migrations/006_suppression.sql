-- Businesses that somebody does not want: on a client's or a person's list, or forgotten for everybody.
--
-- A key is site:WEBSITE_KEY, phone:E164, national:DIGITS (a phone without its country and trunk prefix),
-- email:ADDRESS, or id:PLACE_ID. A host that many businesses share never becomes a key by itself.

CREATE TABLE leadline.suppression_lists (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    client_tag text,
    -- Not an account: those are merged and pruned, and the person may not have written yet.
    alias text,
    name text NOT NULL,
    entries integer NOT NULL,
    -- Recognises a second import of the same content.
    digest bytea NOT NULL,
    imported_at timestamptz NOT NULL DEFAULT now(),
    CHECK (num_nonnulls(client_tag, alias) = 1)
);
CREATE INDEX ON leadline.suppression_lists (client_tag);

CREATE TABLE leadline.suppressed (
    key text COLLATE "C" NOT NULL,
    list_id bigint NOT NULL REFERENCES leadline.suppression_lists ON DELETE CASCADE,
    -- The row of the file, and the business's name in it.
    origin text NOT NULL,
    name text NOT NULL,
    PRIMARY KEY (key, list_id)
);
CREATE INDEX ON leadline.suppressed (list_id);

CREATE TABLE leadline.forgotten (
    key text COLLATE "C" NOT NULL,
    -- The website key that was given to `leadline forget`.
    site text NOT NULL,
    forgotten_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (key, site)
);

-- The keys that cover a website key: itself, the pages above it, its host and the domains above that.
-- shop.acme.test/a/b is covered by shop.acme.test/a, shop.acme.test and acme.test.
CREATE FUNCTION leadline.covering_keys(website_key text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog
AS $$
DECLARE
    rest text COLLATE "C" := split_part(website_key, '?', 1);
    keys text[] := ARRAY['site:' || website_key];
BEGIN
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

-- The key of a phone as the provider writes it, for bulk results, whose numbers are never parsed.
CREATE FUNCTION leadline.phone_key(phone text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE WHEN starts_with(phone, '+') THEN 'phone:+' ELSE 'national:' END
       || ltrim(regexp_replace(phone, '[^0-9]', '', 'g'), '0');

-- The keys that a stored or a found place answers to, but for its phone.
CREATE FUNCTION leadline.place_keys(place_id text, website_key text, emails jsonb) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY['id:' || place_id] || leadline.covering_keys(website_key) || ARRAY(
    SELECT unnest(('email:' || lower(email)) || leadline.covering_keys(leadline.website_key(split_part(email, '@', 2))))
    FROM jsonb_array_elements_text(emails) AS email
);

-- For finding "Joe's Café" by "joes cafe": no case, accents, spaces or punctuation.
CREATE FUNCTION leadline.name_key(name text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT lower(regexp_replace(normalize(name, NFKD), E'[ -/:-@[-`{-~\\u0300-\\u036f\\u2010-\\u201f]', '', 'g'))
$$;
