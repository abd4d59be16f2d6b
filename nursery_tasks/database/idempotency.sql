-- name: lock
SELECT pg_advisory_xact_lock(hashtext('leadline idempotency'), hashtext(concat($1::text, ' ', $2::text)));

-- name: earlier
SELECT fingerprint, answer FROM leadline.idempotency_keys WHERE key = $1 AND client_tag IS NOT DISTINCT FROM $2;

-- name: store
INSERT INTO leadline.idempotency_keys (key, client_tag, fingerprint, answer) VALUES ($1, $2, $3, $4);
