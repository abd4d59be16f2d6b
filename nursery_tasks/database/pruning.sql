-- name: prune_inbox
-- Ids outlast CATCH_UP_SECONDS and the 30 days for which WhatsApp holds a message, so no repeat looks new.
DELETE FROM leadline.inbox WHERE id IN (
    SELECT id FROM leadline.inbox WHERE message IS NULL AND received_at < now() - interval '31 days' LIMIT $1
);

-- name: prune_statuses
-- Meta repeats a webhook for up to 7 days.
DELETE FROM leadline.statuses WHERE (instance, gateway_id) IN (
    SELECT instance, gateway_id FROM leadline.statuses WHERE received_at < now() - interval '8 days' LIMIT $1
);

-- name: prune_outbox
DELETE FROM leadline.outbox WHERE id IN (
    SELECT id FROM leadline.outbox
    WHERE (state NOT IN ('waiting', 'sending', 'unsure') AND due_at < now() - interval '7 days')
       OR expires_at < now() - interval '30 days'
    LIMIT $1
);

-- name: prune_files
DELETE FROM leadline.files WHERE id IN (
    SELECT id FROM leadline.files
    WHERE NOT EXISTS (SELECT FROM leadline.outbox WHERE file_id = files.id)
      AND (created_at < now() - interval '30 days' OR NOT EXISTS (SELECT FROM leadline.orders WHERE file_id = files.id))
    LIMIT $1
);

-- name: prune_places
DELETE FROM leadline.order_places WHERE (order_id, place_key) IN (
    SELECT order_id, place_key FROM leadline.order_places JOIN leadline.orders ON orders.id = order_id
    WHERE finished_at < now() - interval '30 days' LIMIT $1
);

-- name: prune_pages
-- An order's pages go together: with only some, MORE would take parts of the area as searched.
DELETE FROM leadline.order_pages WHERE order_id IN (
    SELECT order_id FROM leadline.order_pages JOIN leadline.orders ON orders.id = order_id
    WHERE number = 0 AND finished_at < now() - interval '30 days' LIMIT $1 / 100
);

-- name: prune_cached_searches
-- Those that have expired, and the oldest beyond 250 MB. A search's pages go together.
DELETE FROM leadline.cached_searches WHERE id IN (
    SELECT id FROM (
        SELECT id, expires_at, sum(bytes + 500) OVER (ORDER BY id DESC) AS bytes_since FROM leadline.cached_searches
    ) AS searches
    WHERE expires_at < now() OR bytes_since > 250e6 LIMIT $1 / 10
);

-- name: prune_strangers
DELETE FROM leadline.accounts WHERE id IN (
    SELECT id FROM leadline.accounts
    WHERE seen_at < now() - interval '30 days' AND code_id IS NULL AND daily_limit IS NULL AND NOT blocked
      AND NOT EXISTS (SELECT FROM leadline.orders WHERE account_id = accounts.id)
      AND NOT EXISTS (SELECT FROM leadline.schedules WHERE account_id = accounts.id)
    LIMIT $1
);

-- name: prune_idempotency_keys
DELETE FROM leadline.idempotency_keys WHERE id IN (
    SELECT id FROM leadline.idempotency_keys WHERE created_at < now() - interval '7 days' LIMIT $1
);

-- name: prune_revoked_keys
DELETE FROM leadline.api_keys WHERE id IN (
    SELECT id FROM leadline.api_keys WHERE revoked_at < now() - interval '90 days' LIMIT $1
);

-- name: prune_handover_lines
DELETE FROM leadline.handover_lines WHERE id IN (
    SELECT id FROM leadline.handover_lines
    WHERE told_at < now() - interval '1 day' OR written_at < now() - interval '7 days' LIMIT $1
);

-- name: prune_admin_commands
DELETE FROM leadline.admin_commands WHERE id IN (
    SELECT id FROM leadline.admin_commands WHERE given_at < now() - interval '1 year' LIMIT $1
);

-- name: prune_webhook_events
DELETE FROM leadline.webhook_events WHERE id IN (
    SELECT id FROM leadline.webhook_events
    WHERE created_at < now() - interval '30 days' AND (due_at IS NULL OR due_at < now() - interval '30 days') LIMIT $1
);

-- name: prune_console_sessions
DELETE FROM leadline.console_sessions WHERE id IN (
    SELECT id FROM leadline.console_sessions WHERE expires_at < now() LIMIT $1
);

-- name: prune_query_uploads
DELETE FROM leadline.query_uploads WHERE id IN (
    SELECT id FROM leadline.query_uploads WHERE read_at < now() - interval '1 day' LIMIT $1
);

-- name: prune_pairings
DELETE FROM leadline.pairings WHERE id IN (SELECT id FROM leadline.pairings WHERE ends_at < now() LIMIT $1);
