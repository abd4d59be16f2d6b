-- name: add
-- Queues the searches in the JSON array $1, in order, and returns their ids. Unless $2, it leaves out
-- those that the client already has. One sort finds them: a join planned on stale statistics is quadratic.
WITH candidates AS (
    SELECT * FROM ROWS FROM (
        json_to_recordset($1::text::json) AS (tag text, text text, region text, latitude float8, longitude float8)
    ) WITH ORDINALITY AS given(client_tag, query, region, latitude, longitude, position)
    UNION ALL
    SELECT client_tag, query, region, latitude::float8, longitude::float8, 0 FROM public.client_queries
    WHERE NOT $2 AND client_tag = ANY ($3::text[])
      AND (status, api_status) IS DISTINCT FROM ('auto_error', 'Cancelled')
), ranked AS (
    SELECT *, row_number() OVER (
        PARTITION BY lower(btrim(query)) COLLATE "C", client_tag COLLATE "C", upper(nullif(region, '')),
                     round(latitude * 1e5), round(longitude * 1e5)
        ORDER BY position
    ) AS rank
    FROM candidates
)
INSERT INTO public.client_queries (client_tag, query, region, latitude, longitude, status)
SELECT client_tag, query, region, latitude, longitude, 'auto_queued' FROM ranked
WHERE position > 0 AND rank = 1
ORDER BY position
RETURNING id;
