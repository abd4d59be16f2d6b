-- name: open_orders
SELECT id, account_id, state, stop_requested FROM leadline.orders
WHERE finished_at IS NULL ORDER BY id LIMIT $1;

-- name: mark_waiting
UPDATE leadline.orders SET state = 'waiting'
FROM (SELECT state AS was FROM leadline.orders WHERE id = $1 FOR NO KEY UPDATE) AS before
WHERE id = $1 AND (was = 'accepted' OR (was = 'running' AND $2))
RETURNING instance, chat, language, was;

-- name: begin
UPDATE leadline.orders
SET state = 'running', run = run + 1, started_at = coalesce(started_at, clock_timestamp())
WHERE id = $1 AND finished_at IS NULL
RETURNING id, run, account_id, client_tag, instance, chat, language, request, plan, calls, seconds_run,
          stop_requested;

-- name: territory
SELECT zip_codes::text[] FROM public.client_details WHERE client_tag = $1 LIMIT 1;

-- name: save_progress
UPDATE leadline.orders SET plan = $3, calls = $4, seconds_run = $5
WHERE id = $1 AND run = $2 AND finished_at IS NULL
RETURNING stop_requested;

-- name: recognise
-- For each place key $2 and website $3 that order $1 has not seen: is it a repeat, or was it sent to
-- its account? A file that is still on its way counts as sent; one that could not be sent does not.
SELECT position, website_key,
       EXISTS (
           SELECT FROM leadline.order_places
           WHERE order_id = $1 AND website_key = seen.website_key AND verdict IN ('new', 'spare')
       ) AS is_repeat,
       EXISTS (
           SELECT FROM leadline.ledger JOIN leadline.orders ON orders.id = order_id
           WHERE ledger.account_id = (SELECT account_id FROM leadline.orders WHERE id = $1)
             AND key IN (seen.place_key, 'site:' || seen.website_key)
             AND (delivered_at IS NOT NULL OR EXISTS (
                 SELECT FROM leadline.outbox
                 WHERE outbox.file_id = orders.file_id AND outbox.state IN ('waiting', 'sending', 'unsure', 'sent')
             ))
       ) AS was_sent
FROM (
    SELECT place_key, position, leadline.website_key(website) AS website_key
    FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS given(place_key, website, position)
) AS seen
WHERE NOT EXISTS (
    SELECT FROM leadline.order_places WHERE order_id = $1 AND place_key = seen.place_key
)
ORDER BY position;

-- name: add_places
INSERT INTO leadline.order_places (order_id, place_key, website_key, verdict, place)
SELECT $1, place_key, website_key, verdict, place
FROM jsonb_to_recordset($2) AS given(place_key text, website_key text, verdict text, place jsonb);

-- name: verdicts
SELECT verdict, count(*) FROM leadline.order_places WHERE order_id = $1 GROUP BY verdict;

-- name: nearby_postcode
SELECT mode() WITHIN GROUP (ORDER BY place->>'postcode') FROM leadline.order_places
WHERE order_id = $1 AND verdict = 'outside';

-- name: leads
SELECT position, place FROM leadline.order_places
WHERE order_id = $1 AND verdict = 'new' AND position > $2 ORDER BY position LIMIT $3;

-- name: finish
UPDATE leadline.orders
SET state = $3, charged = $4, summary = $5, leads = $6, finished_at = now()
WHERE id = $1 AND run = $2 AND finished_at IS NULL
RETURNING true;

-- name: attach_file
WITH attached AS (
    UPDATE leadline.orders SET file_id = $2 WHERE id = $1 RETURNING account_id
)
INSERT INTO leadline.ledger (account_id, key, order_id)
SELECT account_id, key, $1
FROM attached, leadline.order_places, unnest(ARRAY[place_key, 'site:' || website_key]) AS key
WHERE order_id = $1 AND verdict = 'new' AND key IS NOT NULL
ON CONFLICT DO NOTHING;
