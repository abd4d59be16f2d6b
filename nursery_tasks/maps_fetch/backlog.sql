-- name: open_counts
-- Reads only the two partial indexes, so it stays quick beside millions of finished rows.
SELECT count(*) FILTER (WHERE status = 'auto_queued') AS queued,
       (SELECT count(*) FROM public.client_queries WHERE status = 'auto_processing') AS processing,
       count(*) FILTER (WHERE status = 'auto_error') AS retrying
FROM (
    SELECT status FROM public.client_queries
    WHERE status = 'auto_queued' OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity') LIMIT $1
) AS waiting;

-- name: retry
-- Queues the failed queries of client $1 (or all) with ids $2 (or all) afresh. $3: cancelled ones too.
UPDATE public.client_queries SET status = 'auto_queued', leadline_claim = NULL, leadline_due_at = NULL
WHERE status = 'auto_error'
  AND ($1::text IS NULL OR client_tag = $1)
  AND ($2::bigint[] IS NULL OR id = ANY ($2))
  AND ($3 OR api_status IS DISTINCT FROM 'Cancelled');

-- name: cancel
-- Parks the waiting queries of client $1 (or all) with ids $2 (or all). A failed one must be named by id.
UPDATE public.client_queries
SET status = 'auto_error', api_status = 'Cancelled', leadline_due_at = 'infinity', leadline_claim = NULL
WHERE (status = 'auto_queued'
       OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity')
       OR (status = 'auto_error' AND id = ANY ($2::bigint[]) AND api_status IS DISTINCT FROM 'Cancelled'))
  AND ($1::text IS NULL OR client_tag = $1)
  AND ($2 IS NULL OR id = ANY ($2));

-- name: state
CASE WHEN status = 'auto_queued' THEN 'queued'
     WHEN status = 'auto_processing' THEN 'running'
     WHEN status = 'auto_completed' THEN 'completed'
     WHEN status IS DISTINCT FROM 'auto_error' THEN 'other'
     WHEN leadline_due_at IS DISTINCT FROM 'infinity' THEN 'retrying'
     WHEN api_status = 'Cancelled' THEN 'cancelled'
     ELSE 'failed' END

-- name: list
-- Of client $1 (or all) and in the state $2 (or any): the $4 after the id $3.
SELECT id, client_tag::text, query::text, region::text, {state}, leadline_attempts, leadline_kept, api_status::text
FROM public.client_queries
WHERE id > $3::bigint AND ($1::text IS NULL OR client_tag = $1) AND ($2::text IS NULL OR {state} = $2)
ORDER BY id LIMIT $4;

-- name: states
-- The queries of client $1 (or all) with ids $2 (or all), counted by state.
SELECT {state} AS state, count(*) AS queries, coalesce(sum(leadline_kept), 0) AS kept
FROM public.client_queries
WHERE ($1::text IS NULL OR client_tag = $1) AND ($2::bigint[] IS NULL OR id = ANY ($2))
GROUP BY 1;

-- name: dropped
SELECT reason, sum(amount::bigint)::bigint AS total
FROM public.client_queries, jsonb_each_text(leadline_dropped) AS drops(reason, amount)
WHERE $1::text IS NULL OR client_tag = $1
GROUP BY 1
ORDER BY 2 DESC, 1;

-- name: failed
-- The first $2 parked queries of client $1 (or all).
SELECT id, client_tag AS client, query, region, leadline_attempts AS attempts, api_status AS reason
FROM public.client_queries
WHERE status = 'auto_error' AND leadline_due_at = 'infinity' AND api_status IS DISTINCT FROM 'Cancelled'
  AND ($1::text IS NULL OR client_tag = $1)
ORDER BY id
LIMIT $2;

-- name: has_queries
SELECT EXISTS (SELECT FROM public.client_queries WHERE client_tag = $1);

-- name: missing_ids
SELECT unnest($2::bigint[]) AS id
EXCEPT
SELECT id FROM public.client_queries WHERE id = ANY ($2) AND ($1::text IS NULL OR client_tag = $1)
ORDER BY id;
