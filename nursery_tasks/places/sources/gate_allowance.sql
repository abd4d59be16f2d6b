-- name: reserve
-- Up to $3 calls under the cap $1, on the day in zone $2. Blocks shrink to one as the cap nears, so that
-- no daemon sits on calls that another needs.
WITH today AS MATERIALIZED (
    SELECT local::date AS day, CASE WHEN day = local::date THEN calls_that_day ELSE 0 END AS used,
           (date_trunc('day', local) + interval '1 day') AT TIME ZONE $2 AS tomorrow
    FROM leadline.provider, LATERAL (SELECT clock_timestamp() AT TIME ZONE $2 AS local) AS clock
    FOR NO KEY UPDATE OF provider
), block AS (
    SELECT *, greatest(least($3::integer, ($1::integer - used) / 20), 1) AS calls FROM today WHERE used < $1
)
UPDATE leadline.provider SET day = block.day, calls_that_day = used + calls FROM block
RETURNING calls, block.day, extract(epoch FROM tomorrow - clock_timestamp())::float8 AS seconds;

-- name: give_back
UPDATE leadline.provider SET calls_that_day = greatest(calls_that_day - $1, 0) WHERE day = $2
RETURNING pg_notify('leadline', 'provider');
