-- name: list
-- Latest first. Forgetting a business dates the files that hold it back, so that they count as gone.
SELECT orders.id, orders.state, origin, client_tag, account_id, accounts.name, ({phone}) AS phone, request, receipt,
       ending, orders.leads, calls, cost, summary, continues, orders.created_at, started_at, finished_at,
       sent, on_its_way, file_id, files.name AS file_name, (finished_at < now() - interval '30 days') IS true AS expired,
       searches, planned, coalesce(leads_so_far, 0) AS leads_so_far, stop_requested, schedule_id
FROM (SELECT * FROM leadline.orders WHERE {wanted} ORDER BY id DESC LIMIT $1) AS orders
JOIN leadline.deliveries ON order_id = orders.id
JOIN leadline.accounts ON accounts.id = account_id
LEFT JOIN leadline.files ON files.id = file_id AND files.created_at > now() - interval '30 days'
ORDER BY orders.id DESC;
