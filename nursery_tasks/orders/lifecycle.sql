-- name: one_at_a_time
-- Accounts are served at once, but the queue's room is counted, and its places given, one order at a time.
SELECT pg_advisory_xact_lock(hashtext('leadline chat orders'));

-- name: place
INSERT INTO leadline.orders (
    account_id, client_tag, origin, instance, chat, language, request, max_calls, max_seconds, runner, watched_until
)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, now() + make_interval(secs => $11))
RETURNING id, pg_notify('leadline', 'orders');

-- name: supersede
WITH ended AS (
    UPDATE leadline.orders
    SET state = 'stopped', ending = 'stopped', leads = 0, charged = false, finished_at = now(), watched_until = NULL
    WHERE id = $1 AND finished_at IS NULL
)
UPDATE leadline.orders SET watched_until = NULL WHERE id = $1 AND finished_at IS NOT NULL;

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
INSERT INTO leadline.order_places (order_id, place_key, website_key, line_key, listing, verdict, place)
SELECT $1, place_key, website_key, line_key, listing,
       CASE WHEN row_number() OVER (ORDER BY position) > $3 THEN 'spare' ELSE 'new' END, place
FROM leadline.order_places JOIN leadline.deliveries USING (order_id)
WHERE order_id = $2 AND (verdict IN ('spare', 'unread') OR (verdict = 'new' AND NOT (sent OR on_its_way)))
ORDER BY position;

-- name: mark_waiting
UPDATE leadline.orders SET state = 'waiting'
FROM (SELECT state AS was FROM leadline.orders WHERE id = $1 FOR NO KEY UPDATE) AS before
WHERE id = $1 AND (was = 'accepted' OR (was = 'running' AND $2))
RETURNING *, pg_notify('leadline', 'sessions');

-- name: begin
UPDATE leadline.orders
SET state = 'running', run = run + 1, started_at = coalesce(started_at, clock_timestamp())
FROM (SELECT state AS was FROM leadline.orders WHERE id = $1 FOR NO KEY UPDATE) AS before
WHERE id = $1 AND runner = ANY ($2::text[]) AND finished_at IS NULL
RETURNING *, pg_notify('leadline', 'sessions');

-- name: note_held_up
UPDATE leadline.orders SET told_of_pause = true WHERE id = $1 AND NOT told_of_pause RETURNING true;

-- name: finish
UPDATE leadline.orders
SET state = $3, ending = $4, summary = $5, leads = $6, charged = $6 > 0, receipt = $7, file_id = $8, finished_at = now()
WHERE id = $1 AND run = $2 AND finished_at IS NULL
RETURNING pg_notify('leadline', 'orders');

-- name: request_stop
UPDATE leadline.orders SET stop_requested = true WHERE id = $1 AND finished_at IS NULL
RETURNING state, pg_notify('leadline', 'orders');

-- name: lock_open
SELECT * FROM leadline.orders WHERE id = $1 AND finished_at IS NULL FOR NO KEY UPDATE;

-- name: mark_delivered
UPDATE leadline.orders SET delivered_at = CASE WHEN $2 THEN coalesce(delivered_at, now()) END
WHERE id = ANY ($1::bigint[]);

-- name: refund
UPDATE leadline.orders SET charged = false WHERE id = ANY ($1::bigint[]);
