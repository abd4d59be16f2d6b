-- name: take
-- For each balance that is still low, the $1 people who last ordered for its client in a chat and still may.
WITH fallen AS (
    UPDATE leadline.balances SET client_to_warn = false
    WHERE id IN (SELECT id FROM leadline.balances WHERE client_to_warn FOR NO KEY UPDATE SKIP LOCKED)
    RETURNING client_tag, leads, low_at
)
SELECT fallen.leads, people.* FROM fallen, LATERAL (
    SELECT instance, chat, coalesce(session->>'language', language) AS language
    FROM leadline.access_codes AS codes
    JOIN leadline.accounts ON code_id = codes.id, LATERAL (
        SELECT id, instance, chat, language FROM leadline.orders
        WHERE account_id BETWEEN accounts.id AND accounts.id AND origin = 'chat'  -- Keeps to the account's index.
        ORDER BY account_id DESC, id DESC LIMIT 1
    ) AS last
    WHERE codes.client_tag = fallen.client_tag AND revoked_at IS NULL AND NOT blocked
    ORDER BY last.id DESC LIMIT $1
) AS people
WHERE fallen.leads <= low_at;
