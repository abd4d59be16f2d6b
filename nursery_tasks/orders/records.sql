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
RETURNING id, run, account_id, client_tag, instance, chat, language, request, calls, seconds_run,
          searches, planned, stop_requested;

-- name: territory
SELECT zip_codes::text[] FROM public.client_details WHERE client_tag = $1 LIMIT 1;

-- name: save_progress
UPDATE leadline.orders SET calls = $3, seconds_run = $4, searches = $5, planned = $6
WHERE id = $1 AND run = $2 AND (finished_at IS NULL OR state = 'shell')
RETURNING stop_requested;

-- name: pages
SELECT step, dots FROM leadline.order_pages WHERE order_id = $1 ORDER BY number;

-- name: add_page
INSERT INTO leadline.order_pages (order_id, number, step, dots) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: count_leads
SELECT count(*) FROM leadline.order_places WHERE order_id = $1 AND verdict = 'new';

-- name: recognise
-- For each place key $2 and website $3: has order $1 seen it, is it a repeat, or was it sent before? A file
-- that is still on its way counts as sent; one that could not be sent does not. The shell shares a client's
-- ledger with each of that client's people. With $4, only the files that this order continues count.
SELECT website_key,
       EXISTS (SELECT FROM leadline.order_places WHERE order_id = $1 AND place_key = seen.place_key) AS seen,
       EXISTS (
           SELECT FROM leadline.order_places
           WHERE order_id = $1 AND website_key = seen.website_key AND verdict IN ('new', 'spare')
       ) AS is_repeat,
       EXISTS (
           SELECT FROM leadline.ledger
           JOIN leadline.deliveries USING (order_id)
           JOIN leadline.orders AS earlier ON earlier.id = order_id
           WHERE key IN (seen.place_key, 'site:' || seen.website_key)
             AND (ledger.account_id = this.account_id
                  OR (earlier.client_tag = this.client_tag AND 'shell' IN (earlier.instance, this.instance)))
             AND (NOT $4 OR coalesce(earlier.continues, earlier.id) = this.continues)
             AND (sent OR on_its_way)
       ) AS was_sent
FROM leadline.orders AS this, (
    SELECT place_key, position, leadline.website_key(website) AS website_key
    FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS given(place_key, website, position)
) AS seen
WHERE this.id = $1
ORDER BY position;

-- name: withhold
UPDATE leadline.order_places SET verdict = given.verdict
FROM unnest($2::text[], $3::text[]) AS given(place_key, verdict)
WHERE order_id = $1 AND order_places.place_key = given.place_key;

-- name: promote_spares
UPDATE leadline.order_places SET verdict = 'new'
WHERE order_id = $1 AND place_key IN (
    SELECT place_key FROM leadline.order_places WHERE order_id = $1 AND verdict = 'spare' ORDER BY position LIMIT $2
);

-- name: has_emails
SELECT EXISTS (
    SELECT FROM leadline.order_places WHERE order_id = $1 AND verdict = 'new'
      AND (place->'emails' <> '[]' OR place->>'email_note' IS NOT NULL)
);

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
SET state = $3, ending = $4, summary = $5, leads = $6, charged = $6 > 0, finished_at = now()
WHERE id = $1 AND run = $2 AND (finished_at IS NULL OR state = 'shell')
RETURNING true;

-- name: attach_file
UPDATE leadline.orders SET file_id = $2 WHERE id = $1;

-- name: enter_in_ledger
INSERT INTO leadline.ledger (account_id, key, order_id)
SELECT account_id, key, $1
FROM leadline.orders, leadline.order_places, unnest(ARRAY[place_key, 'site:' || website_key]) AS key
WHERE orders.id = $1 AND order_id = $1 AND verdict = 'new' AND key IS NOT NULL
ON CONFLICT DO NOTHING;

-- name: carry_over
-- Order $1 goes on from order $2: with its remaining searches, and first with the leads that it found
-- but never queued for sending. $3 is the wanted count.
WITH planned AS (
    UPDATE leadline.orders SET (continues, searches, planned) = (
        SELECT coalesce(continues, id), searches, planned FROM leadline.orders WHERE id = $2
    ) WHERE id = $1
), moved AS (
    UPDATE leadline.order_pages SET order_id = $1 WHERE order_id = $2
)
INSERT INTO leadline.order_places (order_id, place_key, website_key, verdict, place)
SELECT $1, place_key, website_key,
       CASE WHEN row_number() OVER (ORDER BY position) > $3 THEN 'spare' ELSE 'new' END, place
FROM leadline.order_places JOIN leadline.deliveries USING (order_id)
WHERE order_id = $2 AND (verdict IN ('spare', 'unread') OR (verdict = 'new' AND NOT (sent OR on_its_way)))
ORDER BY position;
