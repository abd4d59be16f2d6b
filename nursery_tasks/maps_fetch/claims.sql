-- name: claim
-- Up to $1 due queries under token $2 for $3 seconds, shared evenly between the ten clients after tag $4.
-- The expressions repeat those of the index leadline_queries_due, which is what makes this cheap.
WITH RECURSIVE due AS NOT MATERIALIZED (
    SELECT id, coalesce(client_tag, '') AS tag,
           CASE WHEN status = 'auto_queued' THEN '-infinity'
                ELSE coalesce(leadline_due_at, '1970-01-01 00:00+00') END AS turn
    FROM public.client_queries
    WHERE status = 'auto_queued' OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity')
), later_tags AS (
    (SELECT tag FROM due WHERE tag > $4 AND turn <= now() ORDER BY tag LIMIT 1)
    UNION ALL
    SELECT (SELECT tag FROM due WHERE due.tag > later_tags.tag AND turn <= now() ORDER BY tag LIMIT 1)
    FROM later_tags WHERE tag IS NOT NULL
), earlier_tags AS (
    (SELECT tag FROM due WHERE tag <= $4 AND turn <= now() ORDER BY tag LIMIT 1)
    UNION ALL
    SELECT (SELECT tag FROM due WHERE due.tag > earlier_tags.tag AND due.tag <= $4 AND turn <= now()
            ORDER BY tag LIMIT 1)
    FROM earlier_tags WHERE tag IS NOT NULL
), tags AS MATERIALIZED (
    SELECT tag, row_number() OVER () AS place
    FROM (SELECT tag FROM later_tags UNION ALL SELECT tag FROM earlier_tags) AS in_turn
    WHERE tag IS NOT NULL
    LIMIT least($1, 10)
), chosen AS MATERIALIZED (
    SELECT theirs.*, tags.place
    FROM tags, LATERAL (
        SELECT id, status = 'auto_queued' AS was_queued
        FROM public.client_queries,
        LATERAL (SELECT CASE WHEN status = 'auto_queued' THEN '-infinity'
                             ELSE coalesce(leadline_due_at, '1970-01-01 00:00+00') END AS turn) AS its
        WHERE (status = 'auto_queued' OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity'))
          AND coalesce(client_tag, '') = tags.tag AND its.turn <= now()
        ORDER BY its.turn, id
        LIMIT $1 / (SELECT count(*) FROM tags)
        FOR NO KEY UPDATE OF client_queries SKIP LOCKED
    ) AS theirs
), claimed AS (
    UPDATE public.client_queries
    SET status = 'auto_processing',
        leadline_claim = $2,
        leadline_due_at = now() + make_interval(secs => $3),
        leadline_attempts = CASE WHEN status = 'auto_queued' THEN 1 ELSE coalesce(leadline_attempts, 0) + 1 END
    WHERE id = ANY (ARRAY(SELECT id FROM chosen))
    RETURNING id, client_tag, query, region, latitude::text, longitude::text, leadline_attempts
)
SELECT claimed.*, chosen.was_queued FROM claimed JOIN chosen USING (id)
ORDER BY chosen.place, NOT chosen.was_queued, id;

-- name: seconds_to_next_retry
SELECT extract(epoch FROM min(leadline_due_at) - clock_timestamp())::float8
FROM public.client_queries
WHERE status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity'
  AND leadline_due_at > now() - interval '1 second';

-- name: renew
-- Extends the leases on ids $1 with tokens $2, and returns the claims that are still good.
-- A row that was rescued but not yet claimed again is taken back, so its call is not paid for twice.
-- A locked row is being settled, and waiting for it could deadlock.
WITH held AS MATERIALIZED (
    SELECT id, leadline_claim FROM public.client_queries
    WHERE id = ANY ($1::bigint[]) AND leadline_claim = ANY ($2::uuid[])
      AND status IN ('auto_processing', 'auto_error')
), renewed AS (
    UPDATE public.client_queries
    SET status = 'auto_processing', leadline_due_at = now() + make_interval(secs => $3)
    WHERE id = ANY (ARRAY(
        SELECT id FROM public.client_queries
        WHERE id = ANY ($1) AND leadline_claim = ANY ($2) AND status IN ('auto_processing', 'auto_error')
        FOR NO KEY UPDATE SKIP LOCKED
    ))
)
SELECT id, leadline_claim FROM held;

-- name: rescue
-- Frees the rows of dead workers, except under our own tokens $1. $2 is the most attempts.
-- A row with no token was taken by a worker that knows no leases: it gets one of $3 seconds.
WITH stuck AS MATERIALIZED (
    SELECT id, leadline_claim IS NULL AS unleased FROM public.client_queries
    WHERE status = 'auto_processing'
      AND (leadline_claim IS NULL OR (leadline_due_at < now() AND leadline_claim <> ALL ($1::uuid[])))
    LIMIT 5000
    FOR NO KEY UPDATE SKIP LOCKED
), given_grace AS (
    UPDATE public.client_queries
    SET leadline_claim = gen_random_uuid(), leadline_due_at = now() + make_interval(secs => $3)
    WHERE id = ANY (ARRAY(SELECT id FROM stuck WHERE unleased))
)
UPDATE public.client_queries
SET status = 'auto_error',
    api_status = 'Lease expired: its worker stopped answering',
    leadline_due_at = CASE WHEN leadline_attempts >= $2 THEN 'infinity' ELSE now() END
WHERE id = ANY (ARRAY(SELECT id FROM stuck WHERE NOT unleased))
RETURNING id;

-- name: forgive
-- Gives back the attempt that ids $1 spent just before the provider turned out to be down.
UPDATE public.client_queries
SET leadline_attempts = greatest(leadline_attempts - 1, 0), leadline_due_at = now()
WHERE id = ANY ($1::bigint[]) AND status = 'auto_error' AND api_status <> 'Cancelled';

-- name: count_queued
SELECT count(*) FROM public.client_queries WHERE status = 'auto_queued';

-- name: count_clients
SELECT count(*) FROM public.client_details;
