-- name: profile
-- Of the client $1. The price is text, which JSON leaves exact.
SELECT name, country, language, time_zone, columns, layout, price_per_lead::text AS price_per_lead, book,
       archived_at IS NOT NULL AS archived
FROM leadline.client_profiles WHERE client_tag = $1;

-- name: all
SELECT client_tag, to_jsonb(profile) AS profile FROM leadline.client_profiles AS each, LATERAL ({profile}) AS profile;

-- name: set_currency
UPDATE leadline.client_profiles SET currency = $2 WHERE client_tag = $1;

-- name: save
INSERT INTO leadline.client_profiles
    (client_tag, name, country, language, time_zone, columns, layout, price_per_lead, book)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
ON CONFLICT (client_tag) DO UPDATE
SET (name, country, language, time_zone, columns, layout, price_per_lead, book) = ($2, $3, $4, $5, $6, $7, $8, $9);

-- name: archive
INSERT INTO leadline.client_profiles AS old (client_tag, archived_at) VALUES ($1, CASE WHEN $2 THEN now() END)
ON CONFLICT (client_tag) DO UPDATE SET archived_at = CASE WHEN $2 THEN coalesce(old.archived_at, now()) END
RETURNING pg_notify('leadline', 'queries');
