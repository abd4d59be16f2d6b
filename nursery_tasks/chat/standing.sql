-- name: facts
-- Of the row `accounts`, which is all nulls for somebody who has none.
accounts.session,
({with_admins}) AS with_admins,
(SELECT paused_because IS NOT NULL FROM leadline.provider) AS provider_paused,
(SELECT to_jsonb(last) FROM ({last_order}) AS last) AS last_order,
(SELECT to_jsonb(file) FROM ({last_file}) AS file) AS last_file,
EXISTS (SELECT FROM leadline.schedules WHERE account_id = accounts.id) AS has_schedules,
(SELECT min(id) FROM leadline.orders
 WHERE account_id = accounts.id AND finished_at IS NULL AND schedule_id IS NOT NULL) AS scheduled_order,
({recent_orders}) AS recent_orders,
(SELECT to_jsonb(profile) FROM ({profile}) AS profile) AS profile,
(SELECT leads FROM leadline.balances
 WHERE client_tag = (SELECT client_tag FROM leadline.access_codes WHERE id = accounts.code_id)) AS balance,
(SELECT to_jsonb(territory) FROM ({territory}) AS territory) AS territory

-- name: read
SELECT {facts}, ({target}) AS target FROM leadline.accounts WHERE id = $1;
