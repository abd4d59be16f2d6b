-- name: ask
INSERT INTO leadline.pairings (instance, phone, ends_at) VALUES ($1, $2, now() + make_interval(mins => $3))
ON CONFLICT (instance) DO UPDATE SET id = DEFAULT, phone = $2, state = DEFAULT, text = '', qr = '', ends_at = excluded.ends_at;

-- name: withdraw
DELETE FROM leadline.pairings WHERE instance = $1;

-- name: all
SELECT instance, state, text, qr FROM leadline.pairings WHERE ends_at > now();

-- name: wanted
SELECT id, instance, phone FROM leadline.pairings WHERE state = 'running' AND ends_at > now() AND instance = ANY ($1);

-- name: show
UPDATE leadline.pairings SET state = $2, text = $3, qr = $4 WHERE id = $1 AND state = 'running';
