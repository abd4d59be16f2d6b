-- name: set_aside
-- Of the leads of order $1 other than the free ones $2, all but the first $3.
WITH spared AS (
    UPDATE leadline.order_places SET verdict = 'spare'
    WHERE order_id = $1 AND place_key IN (
        SELECT place_key FROM leadline.order_places
        WHERE order_id = $1 AND verdict = 'new' AND place_key NOT IN (SELECT unnest($2::text[]))
        ORDER BY position OFFSET $3
    ) RETURNING 1
)
SELECT count(*) FROM spared;

-- name: has_overdrawn
SELECT EXISTS (
    SELECT FROM leadline.entries JOIN leadline.balances ON balances.id = balance_id
    WHERE order_id = $1 AND prepaid AND balances.leads < 0
);

-- name: prepaid_client
SELECT client_tag FROM leadline.orders JOIN leadline.balances USING (client_tag)
WHERE orders.id = $1 AND balances.leads IS NOT NULL;

-- name: unbooked_leads
SELECT leads FROM leadline.orders WHERE id = $1 AND NOT EXISTS (SELECT FROM leadline.booked_orders WHERE order_id = $1);
