-- name: failed
-- Of client $1 (or all). A provider may quote the query in its reason. The test is that of leadline_queries_failed.
SELECT id, client_tag::text COLLATE "C", query::text COLLATE "C",
       coalesce(CASE WHEN length(query) >= 8 THEN replace(api_status, query, '…') ELSE api_status END, '') COLLATE "C" AS reason
FROM public.client_queries
WHERE status = 'auto_error' AND leadline_due_at = 'infinity' AND api_status IS DISTINCT FROM 'Cancelled'
  AND ($1::text IS NULL OR client_tag = $1);

-- name: reasons
SELECT reason, client_tag, count(*) AS queries, min(query) AS example, (sum(count(*)) OVER ())::bigint AS total
FROM ({failed}) AS failed
GROUP BY reason, client_tag ORDER BY queries DESC, min(id) LIMIT $2;

-- name: ids
SELECT id FROM ({failed}) AS failed WHERE reason = ANY ($2::text[]) ORDER BY id LIMIT $3;
