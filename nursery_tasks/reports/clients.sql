-- name: summaries
-- Up to $3 clients after the tag $2, whose tag or name holds $1.
WITH page AS MATERIALIZED (
    SELECT DISTINCT ON (lower(tag), tag) tag, name, archived_at, array_remove(zip_codes::text[], NULL) AS postcodes
    FROM public.client_details AS clients CROSS JOIN LATERAL (SELECT clients.client_tag::text AS tag) AS named
    LEFT JOIN leadline.client_profiles AS profiles ON profiles.client_tag = tag
    WHERE (lower(tag), tag) > (lower($2), $2) AND strpos(lower(concat_ws(' ', tag, name)), lower($1)) > 0
    ORDER BY lower(tag), tag LIMIT $3
)
SELECT tag AS client, name, archived_at IS NOT NULL AS archived,
       (ARRAY(SELECT area->>'label' FROM leadline.territory_areas WHERE client_tag = tag ORDER BY id LIMIT 2)
        || postcodes[:2])[:2] AS first_parts,
       (SELECT count(*) FROM leadline.territory_areas WHERE client_tag = tag) + coalesce(cardinality(postcodes), 0) AS parts,
       leads AS balance, coalesce(leads <= low_at, false) AS is_low,
       (SELECT count(*) FROM leadline.access_codes AS codes JOIN leadline.accounts ON code_id = codes.id
        WHERE codes.client_tag = tag AND revoked_at IS NULL AND NOT blocked) AS people,
       (SELECT count(*) FROM leadline.schedules WHERE client_tag = tag) AS schedules,
       (SELECT given_at FROM leadline.book WHERE client_tag = tag ORDER BY id DESC LIMIT 1) AS last_lead_at
FROM page LEFT JOIN leadline.balances ON balances.client_tag = tag
ORDER BY lower(tag), tag;
