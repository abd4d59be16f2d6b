-- name: read
-- $1 the daily cap or NULL, $2 the time zone of the day.
SELECT paused_because, failed_probes, capped,
       extract(epoch FROM CASE WHEN capped THEN greatest(tomorrow, next_call_at) ELSE next_call_at END
                          - clock_timestamp())::float8 AS wait
FROM leadline.provider,
LATERAL (
    SELECT coalesce(day = (now() AT TIME ZONE $2)::date AND calls_that_day >= $1::integer, false) AS capped,
           (date_trunc('day', now() AT TIME ZONE $2) + interval '1 day') AT TIME ZONE $2 AS tomorrow
) AS today;

-- name: take_turn
-- Grants one call if it is due and under the cap. During a pause that call is the probe.
-- $3 seconds until the next call, $4 seconds that a probe keeps others waiting.
UPDATE leadline.provider
SET next_call_at = clock_timestamp()
        + make_interval(secs => CASE WHEN paused_because IS NULL THEN $3::float8 ELSE $4::float8 END),
    calls_that_day = CASE WHEN day = (now() AT TIME ZONE $2)::date THEN calls_that_day + 1 ELSE 1 END,
    day = (now() AT TIME ZONE $2)::date
WHERE next_call_at <= clock_timestamp()
  AND ($1::integer IS NULL OR day <> (now() AT TIME ZONE $2)::date OR calls_that_day < $1)
RETURNING paused_because IS NOT NULL AS is_probe;

-- name: pause
-- $1 why, $2 for how long, $3 whether a probe failed.
UPDATE leadline.provider
SET paused_because = $1,
    failed_probes = failed_probes + $3::boolean::integer,
    next_call_at = greatest(clock_timestamp() + make_interval(secs => $2), CASE WHEN NOT $3 THEN next_call_at END)
RETURNING pg_notify('leadline', 'provider');

-- name: resume
UPDATE leadline.provider
SET paused_because = NULL, failed_probes = 0, next_call_at = clock_timestamp() + make_interval(secs => $1)
RETURNING pg_notify('leadline', 'provider');
