-- name: find
-- By account number $1 or by the aliases $2.
SELECT id FROM leadline.accounts
WHERE id = ANY ($1::bigint || ARRAY(SELECT account_id FROM leadline.aliases WHERE alias = ANY ($2::text[])));

-- name: open_orders
SELECT id FROM leadline.orders WHERE account_id = $1 AND finished_at IS NULL;

-- name: users
SELECT accounts.id, name, blocked, daily_limit, client_tag, code_id,
       coalesce(time_zone, (
           SELECT time_zone FROM leadline.client_profiles AS client WHERE client.client_tag = coalesce(
               access_codes.client_tag,
               (SELECT substr(alias, 8) FROM leadline.aliases WHERE account_id = accounts.id AND starts_with(alias, 'client:'))
           )
       )) AS time_zone,
       revoked_at IS NOT NULL AS revoked, count(*) OVER () AS total, ({phone}) AS phone
FROM leadline.accounts LEFT JOIN leadline.access_codes ON access_codes.id = code_id
WHERE ($2::bigint IS NULL AND (code_id IS NOT NULL OR blocked
                               OR EXISTS (SELECT FROM leadline.orders WHERE account_id = accounts.id)))
   OR accounts.id = $2
ORDER BY seen_at DESC LIMIT $1;
