-- name: open_counts
-- Reads only the two partial indexes, so it stays quick beside millions of finished rows.
SELECT count(*) FILTER (WHERE status = 'auto_queued') AS queued,
       (SELECT count(*) FROM public.client_queries WHERE status = 'auto_processing') AS processing,
       count(*) FILTER (WHERE status = 'auto_error') AS retrying
FROM public.client_queries
WHERE status = 'auto_queued' OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity');

-- name: retry
-- Queues the failed queries of client $1 (or all) with ids $2 (or all) afresh. $3: cancelled ones too.
UPDATE public.client_queries SET status = 'auto_queued', leadline_claim = NULL, leadline_due_at = NULL
WHERE status = 'auto_error'
  AND ($1::text IS NULL OR client_tag = $1)
  AND ($2::bigint[] IS NULL OR id = ANY ($2))
  AND ($3 OR api_status IS DISTINCT FROM 'Cancelled');
