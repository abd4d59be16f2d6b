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

-- name: forgive
-- Gives back the attempt that ids $1 spent just before the provider turned out to be down.
UPDATE public.client_queries
SET leadline_attempts = greatest(leadline_attempts - 1, 0), leadline_due_at = now()
WHERE id = ANY ($1::bigint[]) AND status = 'auto_error' AND api_status <> 'Cancelled';

-- name: count_queued
SELECT count(*) FROM public.client_queries WHERE status = 'auto_queued';

-- name: count_clients
SELECT count(*) FROM public.client_details;
