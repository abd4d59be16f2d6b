-- A mobile number of Brazil, Mexico or Argentina has two spellings.

-- The other one of these digits, or NULL. It agrees with `other_spelling` in config/whatsapp_ids.py.
CREATE FUNCTION leadline.other_spelling(digits text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN CASE
    WHEN digits ~ '^55[1-9]{2}9[6-9][0-9]{7}$' THEN overlay(digits PLACING '' FROM 5 FOR 1)
    WHEN digits ~ '^55[1-9]{2}[6-9][0-9]{7}$' THEN overlay(digits PLACING '9' FROM 5 FOR 0)
    WHEN digits ~ '^(521[2-9]|549[1-3])[0-9]{9}$' THEN overlay(digits PLACING '' FROM 3 FOR 1)
    WHEN digits ~ '^52[2-9][0-9]{9}$' THEN overlay(digits PLACING '1' FROM 3 FOR 0)
    WHEN digits ~ '^54[1-3][0-9]{9}$' THEN overlay(digits PLACING '9' FROM 3 FOR 0)
END;

CREATE FUNCTION leadline.other_alias(alias text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN leadline.other_spelling(substring(alias FROM '^([0-9]+)@c\.us$')) || '@c.us';

-- An alias that we worked out, and that WhatsApp did not show. It may not take messages.
ALTER TABLE leadline.aliases ADD COLUMN inferred boolean NOT NULL DEFAULT false;

-- Of a phone's two spellings, WhatsApp's own comes first in `named`.
CREATE FUNCTION leadline.is_inferred(alias text, named text[]) RETURNS boolean LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(array_position(named, leadline.other_alias(alias)) < array_position(named, alias), false);

-- BLOCK and QUOTA made an empty account for the spelling that never wrote. What they set goes to the person.
-- Two accounts that have both been used merge at the person's next message.
WITH empty AS (
    SELECT typed.alias, made.id, made.blocked, made.daily_limit, made.time_zone, person.id AS person
    FROM leadline.aliases AS typed
    JOIN leadline.accounts AS made ON made.id = typed.account_id
    JOIN leadline.aliases AS own ON own.alias = leadline.other_alias(typed.alias)
    JOIN leadline.accounts AS person ON person.id = own.account_id
    WHERE made.name = '' AND made.session = '{}' AND made.code_id IS NULL
      AND (person.name <> '' OR person.session <> '{}')
      AND NOT EXISTS (SELECT FROM leadline.orders WHERE account_id = made.id)
      AND NOT EXISTS (SELECT FROM leadline.ledger WHERE account_id = made.id)
      AND NOT EXISTS (SELECT FROM leadline.aliases WHERE account_id = made.id AND alias <> typed.alias)
), moved AS (
    UPDATE leadline.aliases SET account_id = person, inferred = true FROM empty WHERE aliases.alias = empty.alias
), deleted AS (
    DELETE FROM leadline.accounts WHERE id IN (SELECT id FROM empty)
)
UPDATE leadline.accounts
SET blocked = blocked OR was_blocked,
    daily_limit = coalesce(daily_limit, given_limit), time_zone = coalesce(time_zone, given_zone)
FROM (
    SELECT person, bool_or(blocked) AS was_blocked, min(daily_limit) AS given_limit, min(time_zone) AS given_zone
    FROM empty GROUP BY person
) AS given
WHERE id = person;

-- A list holds both spellings. Its digest follows, so that the same file is still recognised.
WITH added AS (
    INSERT INTO leadline.suppressed (key, list_id, origin, name)
    SELECT new_key, list_id, origin, name
    FROM leadline.suppressed, leadline.other_spelling(substr(key, 8)) AS other,
         unnest(ARRAY['phone:+' || other, 'national:' || substr(other, 3)]) AS new_key
    WHERE key ~ '^phone:\+5[245]' AND other IS NOT NULL
    ON CONFLICT DO NOTHING
    RETURNING key, list_id
), every_key AS (
    SELECT key, list_id FROM added
    UNION ALL SELECT key, list_id FROM leadline.suppressed WHERE list_id IN (SELECT list_id FROM added)
)
UPDATE leadline.suppression_lists SET digest = whole.digest
FROM (
    SELECT list_id, sha256(convert_to(string_agg(key, E'\n' ORDER BY key COLLATE "C"), 'UTF8')) AS digest
    FROM every_key GROUP BY list_id
) AS whole
WHERE id = list_id;
