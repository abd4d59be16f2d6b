-- name: full
-- The generated queries of client $1 (or all) whose answers may have been cut by the cap.
SELECT id, queries.query, latitude::float8 AS latitude, longitude::float8 AS longitude, zoom, split
FROM leadline.query_views AS views
JOIN public.client_queries AS queries ON queries.id = views.query_id AND queries.query = views.query
WHERE queries.length >= views.full_at AND status = 'auto_completed' AND ($1::text IS NULL OR client_tag = $1);

-- name: added
SELECT id, query, latitude::float8 AS latitude, longitude::float8 AS longitude
FROM public.client_queries WHERE id = ANY ($1::bigint[]);

-- name: add_views
INSERT INTO leadline.query_views (query_id, query, zoom, full_at)
SELECT *, $4::integer FROM unnest($1::bigint[], $2::text[], $3::smallint[])
ON CONFLICT (query_id) DO UPDATE
SET query = excluded.query, zoom = excluded.zoom, full_at = excluded.full_at, split = false;

-- name: mark_split
UPDATE leadline.query_views SET split = true WHERE query_id = ANY ($1::bigint[]);

-- name: asked
-- Every search that the client $1 has, less the cancelled ones.
SELECT query, region, latitude::float8, longitude::float8
FROM public.client_queries
WHERE client_tag = $1 AND query IS NOT NULL AND (status, api_status) IS DISTINCT FROM ('auto_error', 'Cancelled');
