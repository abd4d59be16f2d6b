-- name: has_work
SELECT EXISTS (SELECT FROM leadline.orders WHERE finished_at IS NULL)
    OR EXISTS (SELECT FROM leadline.outbox WHERE state IN ('waiting', 'sending'))
    OR EXISTS (
        SELECT FROM public.client_queries
        WHERE status <> 'auto_completed' AND leadline_due_at IS DISTINCT FROM 'infinity');

-- name: date_back
-- The first five orders move to a day each. The others, and the queries, are spread over today.
SET LOCAL session_replication_role = replica;  -- No trigger fires: entries refuse any change.
CREATE TEMPORARY TABLE ages ON COMMIT DROP AS
SELECT id AS order_id, NULL::bigint AS query_id,
       CASE WHEN id <= 5 THEN (6 - id) * interval '25 hours'
            ELSE (now() - date_trunc('day', now(), 'UTC')) * (max(id) OVER () - id) * 0.09 END AS age
FROM leadline.orders
UNION ALL
SELECT NULL, id, (now() - date_trunc('day', now(), 'UTC')) * (max(id) OVER () - id) * 0.07 FROM public.client_queries;

UPDATE leadline.orders
SET created_at = created_at - age, started_at = started_at - age, finished_at = finished_at - age, delivered_at = delivered_at - age
FROM ages WHERE id = order_id;
UPDATE leadline.schedule_runs AS its SET due_at = due_at - age, ran_at = ran_at - age FROM ages WHERE its.order_id = ages.order_id;
UPDATE leadline.book AS its SET given_at = given_at - age FROM ages WHERE its.order_id = ages.order_id OR its.query_id = ages.query_id;
UPDATE leadline.entries AS its SET at = at - age FROM ages WHERE its.order_id = ages.order_id OR its.query_id = ages.query_id;
UPDATE leadline.entries SET at = at - interval '6 days' WHERE kind = 'credit' AND leads > 0;
UPDATE leadline.call_costs AS its SET at = at - age FROM ages WHERE its.query_id = ages.query_id;
-- A row of usage names no query, so it is written again from them.
DELETE FROM leadline.bulk_usage;
INSERT INTO leadline.bulk_usage (at, client_tag, queries, leads, calls)
SELECT now() - age, client_tag, (status = 'auto_completed')::int, coalesce(leadline_kept, 0), coalesce(leadline_calls, 0)
FROM public.client_queries JOIN ages ON id = query_id;
DELETE FROM leadline.incidents;
