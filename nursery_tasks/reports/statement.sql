-- name: lines
-- Of client $1, from $2 until $3, by the days of zone $4. A day's bulk work at one price is one line.
SELECT (at AT TIME ZONE $4)::date AS day, kind, order_id, prepaid, price, coalesce(currency, $5) AS currency, note,
       sum(entries.leads)::bigint AS leads,
       (SELECT request -> 'trades' FROM leadline.orders WHERE orders.id = order_id) AS trades,
       (SELECT jsonb_path_query_array(request, '$.areas[*].label ? (@ != "")') FROM leadline.orders
        WHERE orders.id = order_id) AS places
FROM leadline.entries JOIN leadline.balances ON balances.id = balance_id
WHERE client_tag = $1 AND at >= coalesce($2::timestamptz, '-infinity') AND at < coalesce($3::timestamptz, 'infinity')
GROUP BY 1, 2, 3, 4, 5, 6, 7, CASE WHEN kind = 'credit' THEN entries.id END

-- name: sums
-- As few lines as give the same totals.
SELECT (min(at) AT TIME ZONE $4)::date AS day, kind, NULL::bigint AS order_id, prepaid, price,
       coalesce(currency, $5) AS currency, NULL AS note, sum(entries.leads)::bigint AS leads
FROM leadline.entries JOIN leadline.balances ON balances.id = balance_id
WHERE client_tag = $1 AND at >= coalesce($2::timestamptz, '-infinity') AND at < coalesce($3::timestamptz, 'infinity')
GROUP BY 2, 4, 5, 6;

-- name: opening
-- The balance before $2. NULL if the client had no credit before $3.
SELECT sum(CASE WHEN at < $2::timestamptz THEN entries.leads ELSE 0 END)::bigint
FROM leadline.entries JOIN leadline.balances ON balances.id = balance_id
WHERE client_tag = $1 AND prepaid AND at < coalesce($3::timestamptz, 'infinity');
