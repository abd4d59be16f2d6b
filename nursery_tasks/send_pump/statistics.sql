-- name: queue
SELECT count(*) FILTER (WHERE state = 'waiting' AND NOT put_off) AS waiting,
       count(*) FILTER (WHERE state = 'sending') AS active,
       count(*) FILTER (WHERE state = 'sent') AS completed,
       count(*) FILTER (WHERE state IN ('failed', 'expired', 'unknown')) AS failed,
       count(*) FILTER (WHERE state = 'unsure' OR (state = 'waiting' AND put_off)) AS delayed,
       count(delivered_at) AS delivered
FROM (
    SELECT state, delivered_at, held OR now() < greatest(due_at, (
        SELECT pace_saved_at + make_interval(secs => greatest((pace->'paused_until')::float8, 0))
        FROM leadline.instances WHERE name = $1 AND (pace->'paused_until')::float8 > 0
    )) AS put_off
    FROM leadline.outbox WHERE instance = $1
) AS messages;

-- name: instances
SELECT name,
       CASE WHEN owned THEN coalesce(link, 'connecting') ELSE 'not running' END AS link,
       CASE WHEN owned THEN coalesce(link_detail, '') ELSE '' END AS detail,
       extract(epoch FROM now() - last_event_at)::float8 AS seconds_since_event
FROM unnest(coalesce($1::text[], ARRAY(SELECT name FROM leadline.instances WHERE name <> 'terminal'))) AS name
LEFT JOIN leadline.instances USING (name),
LATERAL (SELECT EXISTS (SELECT FROM leadline.leases AS lease WHERE lease.name = 'chat' AND lease.ends_at > now()) AS owned) AS chat_side
ORDER BY name;
