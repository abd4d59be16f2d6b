-- name: parked
SELECT count(*) FROM (
    SELECT FROM public.client_queries
    WHERE status = 'auto_error' AND leadline_due_at = 'infinity' AND api_status IS DISTINCT FROM 'Cancelled' LIMIT $1
) AS parked;

-- name: webhooks
SELECT id, client_tag, disabled, failing_since, error FROM leadline.webhooks
WHERE disabled OR failing_since IS NOT NULL
   OR EXISTS (SELECT FROM leadline.webhook_events WHERE webhook_id = webhooks.id AND due_at IS NULL)
ORDER BY id LIMIT $1;

-- name: schedules
-- Those that are paused, over an hour late, or whose last run was skipped. The paused ones come last.
SELECT id, client_tag, request, paused, coalesce(waiting_for, skipped) AS reason
FROM leadline.schedules LEFT JOIN LATERAL (
    SELECT skipped FROM leadline.schedule_runs WHERE schedule_id = schedules.id ORDER BY id DESC LIMIT 1
) AS last_run ON true
WHERE (paused OR skipped IS NOT NULL OR (waiting_for IS NOT NULL AND next_run_at < now() - interval '1 hour'))
  AND NOT EXISTS (
      SELECT FROM leadline.client_profiles WHERE client_tag = schedules.client_tag AND archived_at IS NOT NULL)
ORDER BY paused, id LIMIT $1;

-- name: balances
SELECT client_tag, leads FROM leadline.balances
WHERE leads <= low_at
  AND EXISTS (SELECT FROM public.client_details WHERE client_tag::text = balances.client_tag)
  AND NOT EXISTS (
      SELECT FROM leadline.client_profiles WHERE client_tag = balances.client_tag AND archived_at IS NOT NULL)
ORDER BY leads, client_tag LIMIT $1;
