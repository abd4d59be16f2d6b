-- name: last
SELECT id, request FROM leadline.orders JOIN leadline.aliases USING (account_id)
WHERE alias = $1 ORDER BY id DESC LIMIT 1;

-- name: begin
WITH known AS (
    SELECT account_id FROM leadline.aliases WHERE alias = $1
), created AS (
    INSERT INTO leadline.accounts (name) SELECT $1 WHERE NOT EXISTS (SELECT FROM known) RETURNING id
), named AS (
    INSERT INTO leadline.aliases SELECT $1, id FROM created
)
INSERT INTO leadline.orders (
    account_id, client_tag, instance, chat, language, request, state, charged, run, started_at, finished_at
)
SELECT coalesce((SELECT account_id FROM known), (SELECT id FROM created)), $2, 'shell', '', 'en', $3, 'shell',
       false, 1, now(), now()
RETURNING id, run, account_id, client_tag, instance, chat, language, request;

-- name: supersede
UPDATE leadline.orders SET state = 'stopped', ending = 'stopped', leads = 0 WHERE id = $1 AND state = 'shell';

-- name: delivered
UPDATE leadline.orders SET delivered_at = now() WHERE id = $1;
