-- name: balance
SELECT leads FROM leadline.balances WHERE client_tag = $1;

-- name: lock
SELECT leadline.lock_book($1);

-- name: open
INSERT INTO leadline.balances (client_tag) VALUES ($1) ON CONFLICT DO NOTHING;

-- name: credit
INSERT INTO leadline.entries (balance_id, kind, leads, prepaid, note)
SELECT id, 'credit', $2, true, $3 FROM leadline.balances WHERE client_tag = $1;
