-- name: added
SELECT client_tag::text AS client, query::text, region::text, latitude::float8, longitude::float8
FROM public.client_queries WHERE id = ANY ($1::bigint[]) ORDER BY id;

-- name: keep
-- Makes room, so that there are at most $3.
WITH oldest AS (
    DELETE FROM leadline.query_uploads
    WHERE id IN (SELECT id FROM leadline.query_uploads ORDER BY id DESC OFFSET $3 - 1)
)
INSERT INTO leadline.query_uploads (content, reading) VALUES ($1, $2) RETURNING id;

-- name: waiting
SELECT id, reading FROM leadline.query_uploads WHERE $1::bigint IS NULL OR id = $1 ORDER BY id DESC;

-- name: content
SELECT content FROM leadline.query_uploads WHERE id = $1;

-- name: discard
DELETE FROM leadline.query_uploads WHERE id = $1 RETURNING true;
