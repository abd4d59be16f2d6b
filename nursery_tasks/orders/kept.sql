-- name: standing
SELECT account_id, client_tag, origin, finished_at < now() - interval '30 days' AS expired FROM leadline.orders WHERE id = $1;
