-- name: renew
-- Shows for $3 seconds that the command is there. It becomes the runner $2 of order $1 if no daemon holds the
-- queue, or if that daemon has passed the order over for $4 seconds with none of the account's ahead of it.
UPDATE leadline.orders
SET watched_until = now() + make_interval(secs => $3),
    runner = CASE WHEN finished_at IS NULL AND (
        NOT EXISTS (SELECT FROM leadline.leases WHERE name = 'orders' AND ends_at > now())
        OR (state = 'accepted' AND created_at < now() - make_interval(secs => $4) AND NOT EXISTS (
            SELECT FROM leadline.orders AS ahead
            WHERE account_id = orders.account_id AND id < $1 AND runner = orders.runner
              AND finished_at IS NULL AND state <> 'accepted'
        ))
    ) THEN $2 ELSE runner END
WHERE id = $1 AND watched_until IS NOT NULL
RETURNING runner;

-- name: leave
UPDATE leadline.orders SET watched_until = now() WHERE id = $1 AND watched_until IS NOT NULL;
