-- name: progress
-- Of client $1 (or all): the sums, and then each client. Each part has an index of its own.
-- The waiting are picked and grouped by expressions that leadline_queries_client cannot serve: it has every finished query too.
WITH parts (client_tag, waiting, running, failed, done, leads) AS (
    SELECT tag COLLATE "default", count(*), 0::bigint, 0::bigint, 0::bigint, 0::bigint
    FROM public.client_queries, LATERAL (SELECT client_tag::text COLLATE "C" AS tag) AS its
    WHERE (status = 'auto_queued' OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity'))
      AND ($1::text IS NULL OR coalesce(client_tag, '') = $1) GROUP BY tag
    UNION ALL
    SELECT client_tag::text, 0, count(*), 0, 0, 0 FROM public.client_queries
    WHERE status = 'auto_processing' AND ($1 IS NULL OR client_tag = $1) GROUP BY 1
    UNION ALL
    SELECT client_tag::text, 0, 0, count(*), 0, 0 FROM public.client_queries
    WHERE status = 'auto_error' AND leadline_due_at = 'infinity' AND api_status IS DISTINCT FROM 'Cancelled'
      AND ($1 IS NULL OR client_tag = $1) GROUP BY 1
    UNION ALL
    SELECT client_tag, 0, 0, 0, greatest(sum(queries), 0), sum(leads) FROM leadline.bulk_usage
    WHERE at > now() - make_interval(days => $2) AND ($1 IS NULL OR client_tag = $1)
    GROUP BY 1 HAVING sum(queries) > 0 OR sum(leads) > 0
)
SELECT count(*) OVER () - 1 AS clients, client_tag,
       coalesce(sum(waiting), 0)::bigint, coalesce(sum(running), 0)::bigint, coalesce(sum(failed), 0)::bigint,
       coalesce(sum(done), 0)::bigint, coalesce(sum(leads), 0)::bigint,
       EXISTS (SELECT FROM leadline.client_profiles AS its WHERE its.client_tag = parts.client_tag AND archived_at IS NOT NULL),
       EXISTS (SELECT FROM leadline.balances AS its WHERE its.client_tag = parts.client_tag AND its.leads <= 0)
FROM parts
GROUP BY ROLLUP (client_tag)
ORDER BY grouping(client_tag) DESC, sum(waiting + running) DESC, sum(failed) DESC, client_tag
LIMIT $3;
