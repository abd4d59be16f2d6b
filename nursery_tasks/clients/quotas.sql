-- name: recent_orders
-- Of today, in whatever time zone. A day on which the clocks go back is longer.
SELECT coalesce(jsonb_agg(jsonb_build_array(extract(epoch FROM created_at), charged, calls)), '[]')
FROM leadline.orders WHERE account_id = $1 AND created_at >= now() - interval '27 hours';

-- name: set_quota
UPDATE leadline.accounts SET daily_limit = $2, time_zone = coalesce($3, time_zone) WHERE id = $1;

-- name: own_limit
SELECT id, daily_limit, time_zone FROM leadline.accounts
WHERE id = (SELECT account_id FROM leadline.aliases WHERE alias = $1);
