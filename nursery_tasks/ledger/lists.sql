-- name: website_keys
SELECT website, leadline.website_key(website) FROM unnest($1::text[]) AS website;

-- name: same
SELECT id FROM leadline.suppression_lists
WHERE (client_tag = $1 OR alias IN ($2, leadline.other_alias($2))) AND digest = $3 LIMIT 1;

-- name: create
INSERT INTO leadline.suppression_lists (client_tag, alias, digest, name, entries)
VALUES ($1, $2, $3, $4, $5) RETURNING id;

-- name: fill
INSERT INTO leadline.suppressed (list_id, key, origin, name)
SELECT $1, * FROM unnest($2::text[], $3::text[], $4::text[]);

-- name: remove_others
DELETE FROM leadline.suppression_lists
WHERE (client_tag = $1 OR alias IN ($2, leadline.other_alias($2))) AND id <> $3 RETURNING id;

-- name: remove
DELETE FROM leadline.suppression_lists WHERE id = $1 RETURNING id, client_tag, alias, name, entries, imported_at;

-- name: lists
-- The one numbered $1, or all.
SELECT id, client_tag, alias, name, entries, imported_at FROM leadline.suppression_lists
WHERE $1::bigint IS NULL OR id = $1 ORDER BY id;

-- name: of_client
SELECT id, client_tag, alias, name, entries, imported_at FROM leadline.suppression_lists
WHERE client_tag = $1 AND id > $2 ORDER BY id LIMIT $3;

-- name: entries
SELECT key, origin, name FROM leadline.suppressed
WHERE list_id = $1 AND NOT starts_with(key, 'national:') ORDER BY key;
