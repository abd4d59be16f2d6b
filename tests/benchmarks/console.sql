-- name: clients
-- Grows the demo's database by copying its rows. No trigger fires, so each table is written here.
INSERT INTO client_details (client_tag, zip_codes)
SELECT 'client-' || n, ARRAY(SELECT (80000 + z)::text FROM generate_series(1, 200) AS z) FROM generate_series(1, 200) AS n;
INSERT INTO leadline.balances (client_tag) SELECT 'client-' || n FROM generate_series(1, 200) AS n;

-- name: orders
-- Copies of the first, over 28 days. A fifth are its own client's. The last is the large one.
ALTER TABLE leadline.orders ALTER words DROP EXPRESSION;  -- So that whole rows can be copied.
INSERT INTO leadline.orders OVERRIDING SYSTEM VALUE
SELECT copy.* FROM leadline.orders AS first, generate_series(1, {orders}) AS n,
LATERAL (SELECT now() - ({orders} - n) * interval '28 days' / {orders} AS at) AS moment,
jsonb_populate_record(first, jsonb_build_object(
    'id', 1000 + n, 'client_tag', CASE WHEN n % 5 = 0 THEN first.client_tag ELSE 'client-' || 1 + n % 200 END,
    'leads', CASE n WHEN {orders} THEN {points} ELSE 20 END,
    'created_at', at, 'started_at', at, 'finished_at', at, 'delivered_at', at
)) AS copy
WHERE first.id = 1;
UPDATE leadline.orders SET receipt = receipt || jsonb_build_object('verdicts', jsonb_build_object('new', leads))
WHERE id = 1000 + {orders};
INSERT INTO leadline.booked_orders (order_id) SELECT id FROM leadline.orders WHERE id > 1000;
INSERT INTO leadline.entries (balance_id, at, kind, leads, prepaid, order_id, price, currency)
SELECT balances.id, finished_at, 'charge', -orders.leads, balances.leads IS NOT NULL, orders.id, 0.4, 'USD'
FROM leadline.orders JOIN leadline.balances USING (client_tag) WHERE orders.id > 1000;

-- name: places
INSERT INTO leadline.order_places (order_id, place_key, website_key, line_key, verdict, place)
SELECT id, 'id:' || key, key || '.example', key, 'new', place || jsonb_build_object(
    'name', 'Dentist ' || key, 'latitude', 39.65 + 0.2 * random(), 'longitude', -105.12 + 0.25 * random())
FROM (SELECT place || '{{}}' AS place FROM leadline.order_places WHERE order_id = 1 AND verdict = 'new' LIMIT 1) AS first,
     leadline.orders, generate_series(1, leads) AS n, LATERAL (SELECT (1e11 + id * 1e5 + n)::text AS key) AS its
WHERE id - 1000 BETWEEN {first} AND {last};

-- name: book
INSERT INTO leadline.book (client_tag, route, order_id, given_at, place_key, website_key, line_key, phone, address, fields)
SELECT client_tag, 'order', id, finished_at, 'id:' || key, key || '.example', key, '+' || key, address,
       fields || jsonb_build_object('name', 'Dentist ' || key)
FROM (SELECT address, fields || '{{}}' AS fields FROM leadline.book WHERE order_id = 1 LIMIT 1) AS first,
     leadline.orders, generate_series(1, leads) AS n, LATERAL (SELECT (1e11 + id * 1e5 + n)::text AS key) AS its
WHERE id - 1000 BETWEEN {first} AND {last};

-- name: queries
-- Twice as many as orders are done, as many again wait, and a few have failed.
INSERT INTO client_queries (client_tag, query, region, status, api_status, leadline_due_at, leadline_kept)
SELECT 'client-' || 1 + n % 200, 'dentists ' || n, 'US',
       CASE WHEN n > 2 * {orders} THEN 'auto_queued' WHEN n % 41 = 0 THEN 'auto_error' ELSE 'auto_completed' END,
       'The search timed out', CASE WHEN n <= 2 * {orders} AND n % 41 = 0 THEN 'infinity'::timestamptz END, 10
FROM generate_series(1, 4 * {orders}) AS n;
INSERT INTO leadline.bulk_usage (at, client_tag, queries, leads, calls)
SELECT now() - (2 * {orders} - n) * interval '14 days' / {orders}, 'client-' || 1 + n % 200, 1, 10, 1
FROM generate_series(1, 2 * {orders}) AS n;
INSERT INTO leadline.call_costs (at, client_tag, currency, amount)
SELECT at, client_tag, 'USD', 0.002 FROM leadline.bulk_usage;

-- name: plain_indexes
SELECT indexrelid::regclass, pg_get_indexdef(indexrelid) FROM pg_index
WHERE indrelid IN ('leadline.book'::regclass, 'leadline.order_places'::regclass)
  AND indexrelid NOT IN (SELECT conindid FROM pg_constraint);
