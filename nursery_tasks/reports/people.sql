-- name: handovers
SELECT accounts.id, accounts.name, ({phone}) AS phone, client_tag,
       extract(epoch FROM now() - waiting_since)::integer AS seconds_waiting,
       extract(epoch FROM ends_at - now())::integer AS seconds_left,
       count(*) OVER () AS total, count(waiting_since) OVER () AS waiting
FROM leadline.handovers JOIN leadline.accounts ON accounts.id = account_id
LEFT JOIN leadline.access_codes ON access_codes.id = code_id
WHERE ends_at > now() AND ($2::bigint IS NULL OR account_id = $2) ORDER BY waiting_since, accounts.id LIMIT $1;

-- name: person
SELECT id, name, ({phone}) FROM leadline.accounts WHERE id = $1;
