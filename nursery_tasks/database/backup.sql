-- name: tables_of_data
-- Leaves out the tables that a daemon fills merely by starting.
SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
WHERE schemaname !~ '^pg_' AND schemaname <> 'information_schema'
  AND NOT (schemaname = 'leadline'
           AND tablename IN ('migrations', 'provider', 'leases', 'daemons', 'instances', 'alerts'));

-- name: close_chat_work
-- What was open at the backup has probably been done since. So has whatever the gateway's history holds.
-- Orders are refunded here, or people would be told that files they received were lost.
WITH messages AS (
    UPDATE leadline.outbox
    SET state = 'withdrawn', error = 'open in a restored backup', text = CASE WHEN confidential THEN '' ELSE text END
    WHERE state IN ('waiting', 'sending', 'unsure')
    RETURNING file_id
), refunded AS (
    UPDATE leadline.orders SET charged = false
    WHERE finished_at IS NOT NULL AND delivered_at IS NULL AND file_id IN (SELECT file_id FROM messages)
), orders AS (
    UPDATE leadline.orders SET state = 'stopped', charged = false, leads = 0, summary = '', finished_at = now()
    WHERE finished_at IS NULL
    RETURNING id
), unanswered AS (
    UPDATE leadline.inbox SET message = NULL WHERE message IS NOT NULL RETURNING id
), history AS (
    UPDATE leadline.instances SET first_seen_at = now()
)
SELECT (SELECT count(*) FROM messages), (SELECT count(*) FROM unanswered), (SELECT count(*) FROM orders);

-- name: hold_webhook_events
UPDATE leadline.webhook_events
SET due_at = NULL, tried_at = now(), error = 'It comes from a restored backup, and may be a repeat or out of date.';

-- name: open_queries
SELECT count(*) FROM public.client_queries
WHERE status IN ('auto_queued', 'auto_processing')
   OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity');

-- name: sign_out
-- A session may have been revoked since the backup.
DELETE FROM leadline.console_sessions;

-- name: revoked_keys
SELECT digest FROM leadline.api_keys WHERE revoked_at IS NOT NULL;

-- name: revoke_keys
UPDATE leadline.api_keys SET revoked_at = now() WHERE digest = ANY ($1::bytea[]) AND revoked_at IS NULL;

-- name: working_keys
SELECT count(*) FROM leadline.api_keys WHERE revoked_at IS NULL;
