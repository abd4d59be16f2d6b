-- name: open_orders
-- Those of the runners $1. It also ends the orders that were left to a command which has since gone.
WITH abandoned AS (
    UPDATE leadline.orders SET state = 'stopped', ending = 'stopped', leads = 0, charged = false, finished_at = now()
    WHERE finished_at IS NULL AND runner <> ALL ($1::text[]) AND watched_until < now()
      -- A command cannot show that it is there while the database is away.
      AND pg_postmaster_start_time() < now() - interval '10 seconds'
)
SELECT id, account_id, state, stop_requested FROM leadline.orders
WHERE finished_at IS NULL AND runner = ANY ($1) ORDER BY id LIMIT $2;

-- name: ended_among
SELECT id FROM leadline.orders WHERE id = ANY ($1::bigint[]) AND finished_at IS NOT NULL;

-- name: fail_untold
-- For a row too broken to say who its customer is.
UPDATE leadline.orders SET state = 'failed', ending = 'crashed', leads = 0, charged = false, finished_at = now()
WHERE id = $1 AND finished_at IS NULL
RETURNING pg_notify('leadline', 'orders');
