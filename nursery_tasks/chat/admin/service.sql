-- name: usage
-- Orders and bulk queries of the last $1 days, per client.
SELECT client_tag, sum(orders)::bigint AS orders, sum(queries)::bigint AS queries,
       coalesce(sum(leads), 0)::bigint AS leads, coalesce(sum(calls), 0)::bigint AS calls
FROM (
    SELECT client_tag, 1 AS orders, 0 AS queries, leads, calls FROM leadline.orders
    WHERE finished_at > now() - make_interval(days => $1)
    UNION ALL
    SELECT client_tag, 0, 1, leadline_kept, leadline_calls FROM public.client_queries
    WHERE leadline_finished_at > now() - make_interval(days => $1)
) AS work
GROUP BY client_tag ORDER BY calls DESC, client_tag;
