-- name: usage
-- From $1 until $2 (either may be open), for client $3 (or all). An order's calls count when it ends and its
-- leads when they are delivered, so nothing that happens later changes a period that is over.
WITH period AS (
    SELECT coalesce($1::timestamptz, '-infinity') AS since, coalesce($2::timestamptz, 'infinity') AS until
), billed AS (
    SELECT client_tag, coalesce(currency, $4) AS currency, -sum(entries.leads) AS leads,
           -sum(entries.leads) FILTER (WHERE prepaid) AS prepaid, -sum(entries.leads) FILTER (WHERE price IS NULL) AS unpriced,
           -sum(entries.leads * price) AS amount
    FROM leadline.entries JOIN leadline.balances ON balances.id = balance_id, period
    WHERE kind <> 'credit' AND at >= since AND at < until AND ($3::text IS NULL OR client_tag = $3)
    GROUP BY 1, 2
), work AS (
    SELECT client_tag, NULL::bigint AS account_id, queries, leads AS bulk_leads, calls AS bulk_calls,
           0 AS orders, 0 AS order_leads, 0 AS order_calls
    FROM leadline.bulk_usage, period WHERE at >= since AND at < until
    UNION ALL
    SELECT client_tag, account_id, 0, 0, 0, 1, 0, calls
    FROM leadline.orders, period WHERE finished_at >= since AND finished_at < until
    UNION ALL
    SELECT client_tag, account_id, 0, 0, 0, 0, coalesce(leads, 0), 0
    FROM leadline.orders, period WHERE delivered_at >= since AND delivered_at < until
    UNION ALL
    SELECT client_tag, NULL, 0, 0, 0, 0, 0, 0 FROM billed
), totals AS (
    SELECT client_tag AS client, CASE WHEN client_tag IS NULL THEN account_id END AS account,
           sum(queries) AS queries, sum(bulk_leads) AS bulk_leads, sum(bulk_calls) AS bulk_calls,
           sum(orders) AS orders, sum(order_leads) AS order_leads, sum(order_calls) AS order_calls
    FROM work WHERE $3::text IS NULL OR client_tag = $3
    GROUP BY 1, 2
), paid AS MATERIALIZED (  -- or it is worked out again for every client
    SELECT client_tag, CASE WHEN client_tag IS NULL THEN account_id END AS account_id, currency, sum(amount) AS amount
    FROM leadline.costs, period WHERE at >= since AND at < until AND ($3::text IS NULL OR client_tag = $3)
    GROUP BY 1, 2, 3
)
SELECT totals.*, billing.*, (
           SELECT coalesce(jsonb_object_agg(currency, amount::text), '{}') FROM paid
           WHERE (client_tag, account_id) IS NOT DISTINCT FROM (client, account)
       ) AS cost,
       (SELECT nullif(name, '') FROM leadline.accounts WHERE id = account) AS name
FROM totals, LATERAL (
    SELECT coalesce(sum(leads), 0) AS billable_leads, coalesce(sum(prepaid), 0) AS prepaid_leads,
           coalesce(sum(unpriced), 0) AS unpriced_leads,
           coalesce(jsonb_object_agg(currency, amount::text) FILTER (WHERE amount IS NOT NULL), '{}') AS due
    FROM billed WHERE client_tag = client
) AS billing
ORDER BY client, account;

-- name: has_usage
SELECT EXISTS (SELECT FROM leadline.bulk_usage WHERE client_tag = $1)
       OR EXISTS (SELECT FROM leadline.orders WHERE client_tag = $1)
       OR EXISTS (SELECT FROM leadline.balances WHERE client_tag = $1);
