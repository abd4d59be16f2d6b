-- name: read
-- $1 the daily cap or NULL, $2 the time zone of the day.
SELECT paused_because, failed_probes, capped,
       -- Read by name, since `doctor` reads a schema that has yet to be migrated.
       coalesce(upper_inf((to_jsonb(provider) ->> 'silence')::tstzrange), false) AS silent,
       extract(epoch FROM CASE WHEN capped THEN greatest(tomorrow, next_call_at) ELSE next_call_at END
                          - clock_timestamp())::float8 AS wait
FROM leadline.provider,
LATERAL (
    SELECT coalesce(day = (now() AT TIME ZONE $2)::date AND calls_that_day >= $1::integer, false) AS capped,
           (date_trunc('day', now() AT TIME ZONE $2) + interval '1 day') AT TIME ZONE $2 AS tomorrow
) AS today;

-- name: take_turn
-- Grants one call if it is due. During a pause that call is the probe.
-- $1 seconds until the next call, $2 seconds that a probe keeps others waiting.
UPDATE leadline.provider
SET next_call_at = clock_timestamp()
        + make_interval(secs => CASE WHEN paused_because IS NULL THEN $1::float8 ELSE $2::float8 END)
WHERE next_call_at <= clock_timestamp()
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
SET paused_because = NULL, failed_probes = 0, next_call_at = clock_timestamp() + make_interval(secs => $1),
    silence = CASE WHEN upper_inf(silence) THEN silence * tstzrange(NULL, now()) ELSE silence END
RETURNING pg_notify('leadline', 'provider');
