-- name: load
-- Of instance $1: the messages that wait, the scheduled runs of the last minute, and whether chat $2 has an old file waiting.
SELECT count(*) FILTER (WHERE NOT held) AS waiting,
       count(file_id) FILTER (WHERE chat = $2 AND queued_at < now() - interval '1 minute') > 0 AS file_is_stuck,
       (SELECT count(schedule_id)
        FROM (SELECT schedule_id, instance, created_at FROM leadline.orders ORDER BY id DESC LIMIT 1000) AS latest
        WHERE latest.instance = $1 AND created_at > now() - interval '1 minute') AS begun
FROM leadline.outbox WHERE instance = $1 AND state IN ('waiting', 'sending', 'unsure');

-- name: is_silent
SELECT seen_at < now() - make_interval(secs => $2) FROM leadline.accounts WHERE id = $1;

-- name: before
-- Whether schedule $1 is still there, and how its order before $2 ended.
SELECT EXISTS (SELECT FROM leadline.schedules WHERE id = $1) AS goes_on, ending, leads
FROM (SELECT max(order_id) AS id FROM leadline.schedule_runs WHERE schedule_id = $1 AND order_id < $2) AS earlier
LEFT JOIN leadline.orders USING (id);

-- name: hold
-- As if Meta had refused it: it goes when the person next writes, within $2 seconds.
UPDATE leadline.outbox
SET held = true, expires_at = now() + make_interval(secs => $2),
    begun_at = (SELECT seen_at FROM leadline.aliases JOIN leadline.accounts ON accounts.id = account_id WHERE alias = chat)
WHERE message_id = $1;
