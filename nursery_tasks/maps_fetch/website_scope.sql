-- name: read
SELECT EXISTS (SELECT FROM leadline.controls WHERE name = 'websites' AND value = '"per-client"');

-- name: lock
-- Writers wait behind this, so it gives up rather than wait long itself.
SET LOCAL lock_timeout = '10s';
LOCK TABLE public.client_query_results IN ACCESS EXCLUSIVE MODE;

-- name: unique_indexes
-- With names quoted, and each key as a column or an expression.
SELECT quote_ident(relname) AS name,
       CASE contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' END AS kind,
       ARRAY(SELECT pg_get_indexdef(indexrelid, place, false) FROM generate_series(1, indnkeyatts) AS place)
           AS keys,
       pg_get_expr(indpred, indrelid) AS predicate
FROM pg_index
JOIN pg_class ON pg_class.oid = indexrelid
LEFT JOIN pg_constraint ON conindid = indexrelid AND conrelid = indrelid AND contype IN ('p', 'u')
WHERE indrelid = 'public.client_query_results'::regclass AND indisunique
ORDER BY relname;

-- name: shared
-- One of the websites that would break a unique index on {key}, and how many there are.
SELECT min(website) AS website, array_agg(DISTINCT coalesce(client_tag, '')) AS clients,
       count(*) OVER () AS total
FROM public.client_query_results
WHERE {key} IS NOT NULL AND {predicate}
GROUP BY {key}
HAVING count(*) > 1
ORDER BY 1
LIMIT 1;
