-- name: one_snapshot
-- The leads and the receipt describe the same moment, whatever the daemon stores meanwhile.
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL enable_seqscan = off;
SET LOCAL jit = off;
SET LOCAL cursor_tuple_fraction = 1;

-- name: has_results
SELECT EXISTS (SELECT FROM public.client_query_results WHERE client_tag = $1);

-- name: open_results
-- Those of client $1 stored from $2 until $3, unless forgotten or put on the client's lists since.
-- An adopted table may have no id and no created_at.
DECLARE results NO SCROLL CURSOR FOR
SELECT jsonb_build_object(
           'name', found.name, 'website', found.website, 'types', found.types, 'postcode', found.zip_code,
           'phone_number', found.phone_number, 'full_address', found.full_address, 'city', found.city,
           'place_link', found.place_link, 'review_count', found.review_count, 'rating', found.rating,
           'place_id', leadline_place_id, 'cid', leadline_cid, 'timezone', found.timezone,
           'latitude', leadline_latitude, 'longitude', leadline_longitude, 'region', queries.region,
           'reading', (SELECT to_jsonb(site) FROM leadline.site_findings AS site
                       WHERE EXISTS (SELECT FROM leadline.site_findings) AND key = leadline.website_key(found.website))
       )::text,
       -- Older results do not name theirs. Of the two sources then, only the provider's calls were counted.
       coalesce(leadline_source, CASE WHEN leadline_finished_at IS NOT NULL THEN
           CASE WHEN leadline_calls > 0 THEN 'provider' ELSE 'overture' END
       END)
FROM (
    SELECT *, ctid AS leadline_position FROM public.client_query_results WHERE client_tag = $1
    UNION ALL
    SELECT *, ctid FROM public.client_query_results
    WHERE client_tag IS NULL AND client_query_id = ANY (ARRAY(SELECT id FROM public.client_queries WHERE client_tag = $1))
) AS found
-- LIMIT keeps the planner from joining the whole table.
LEFT JOIN LATERAL (SELECT * FROM public.client_queries WHERE id = found.client_query_id LIMIT 1) AS queries ON true
WHERE (
    ($2::timestamptz IS NULL AND $3::timestamptz IS NULL)
    OR tstzrange($2, $3) @> coalesce(
        (to_jsonb(found) ->> 'created_at')::timestamptz, queries.leadline_finished_at, queries.created_at::timestamptz
    )
) AND CASE
    WHEN EXISTS (SELECT FROM leadline.forgotten) OR EXISTS (SELECT FROM leadline.suppression_lists WHERE client_tag = $1)
    THEN leadline.standing(
        leadline.result_keys(leadline_place_id, leadline.website_key(found.website), found.phone_number::text)
            || ('id:' || leadline_cid),
        ARRAY(SELECT id FROM leadline.suppression_lists WHERE client_tag = $1)
    )
END IS NULL
ORDER BY found.client_query_id, found.leadline_position;

-- name: next_results
FETCH 2000 FROM results;

-- name: receipt
-- What the queries of client $1 that last completed from $2 until $3 kept and dropped, and the open ones.
WITH done AS MATERIALIZED (
    SELECT leadline_kept, leadline_dropped FROM public.client_queries
    WHERE client_tag = $1 AND tstzrange($2, $3) @> leadline_finished_at
), dropped AS (
    SELECT reason, sum(amount::bigint) AS total
    FROM done, jsonb_each_text(leadline_dropped) AS drops(reason, amount) GROUP BY 1
)
SELECT count(*) AS queries, coalesce(sum(leadline_kept), 0) AS kept,
       (SELECT coalesce(jsonb_object_agg(reason, total), '{}') FROM dropped) AS dropped,
       (SELECT coalesce(sum(calls), 0) FROM leadline.bulk_usage
        WHERE client_tag = $1 AND tstzrange($2, $3) @> at) AS calls,
       (SELECT count(*) FROM public.client_queries
        WHERE client_tag = $1 AND (
            status IN ('auto_queued', 'auto_processing')
            OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity')
        )) AS unfinished
FROM done;
