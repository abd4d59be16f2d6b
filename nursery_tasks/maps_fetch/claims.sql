-- name: choose
-- Up to $1 due queries, shared evenly between the ten clients after tag $2, leaving out the ids $3.
-- The expressions repeat those of the index leadline_queries_due, which is what makes this cheap.
WITH RECURSIVE due AS NOT MATERIALIZED (
    SELECT id, coalesce(client_tag, '') AS tag,
           CASE WHEN status = 'auto_queued' THEN '-infinity'
                ELSE coalesce(leadline_due_at, '1970-01-01 00:00+00') END AS turn
    FROM public.client_queries
    WHERE (status = 'auto_queued' OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity'))
      AND id <> ALL ($3::bigint[])
), later_tags AS (
    (SELECT tag FROM due WHERE tag > $2 AND turn <= now() ORDER BY tag LIMIT 1)
    UNION ALL
    SELECT (SELECT tag FROM due WHERE due.tag > later_tags.tag AND turn <= now() ORDER BY tag LIMIT 1)
    FROM later_tags WHERE tag IS NOT NULL
), earlier_tags AS (
    (SELECT tag FROM due WHERE tag <= $2 AND turn <= now() ORDER BY tag LIMIT 1)
    UNION ALL
    SELECT (SELECT tag FROM due WHERE due.tag > earlier_tags.tag AND due.tag <= $2 AND turn <= now()
            ORDER BY tag LIMIT 1)
    FROM earlier_tags WHERE tag IS NOT NULL
), tags AS MATERIALIZED (
    SELECT tag, row_number() OVER () AS place
    FROM (SELECT tag FROM later_tags UNION ALL SELECT tag FROM earlier_tags) AS in_turn
    WHERE tag IS NOT NULL
      AND NOT EXISTS (SELECT FROM leadline.client_profiles WHERE client_tag = tag AND archived_at IS NOT NULL)
      AND NOT EXISTS (SELECT FROM leadline.balances WHERE client_tag = tag AND leads <= 0)
    LIMIT least($1, 10)
), chosen AS MATERIALIZED (
    SELECT theirs.*, tags.place
    FROM tags, LATERAL (
        SELECT id, status = 'auto_queued' AS was_queued
        FROM public.client_queries,
        LATERAL (SELECT CASE WHEN status = 'auto_queued' THEN '-infinity'
                             ELSE coalesce(leadline_due_at, '1970-01-01 00:00+00') END AS turn) AS its
        WHERE (status = 'auto_queued' OR (status = 'auto_error' AND leadline_due_at IS DISTINCT FROM 'infinity'))
          AND coalesce(client_tag, '') = tags.tag AND its.turn <= now() AND id <> ALL ($3)
        ORDER BY its.turn, id
        LIMIT $1 / (SELECT count(*) FROM tags)
        FOR NO KEY UPDATE OF client_queries SKIP LOCKED
    ) AS theirs
)

-- name: claim
-- Follows `choose`. Takes them under token $4 for $5 seconds.
, claimed AS (
    UPDATE public.client_queries
    SET status = 'auto_processing',
        leadline_claim = $4,
        leadline_due_at = now() + make_interval(secs => $5),
        leadline_attempts = CASE WHEN status = 'auto_queued' THEN 1
                                 ELSE least(coalesce(leadline_attempts, 0), 30000) + 1 END
    WHERE id = ANY (ARRAY(SELECT id FROM chosen))
    RETURNING id, client_tag, query, region, latitude::text, longitude::text, leadline_attempts
)
SELECT claimed.*, chosen.was_queued, now() AS claimed_at,
       (SELECT zoom FROM leadline.query_views WHERE query_id = claimed.id AND query = claimed.query) AS zoom
FROM claimed JOIN chosen USING (id)
ORDER BY chosen.place, NOT chosen.was_queued, id;

-- name: forgive
-- Gives back the attempts that ids $1 spent just before the provider turned out to be down, one for each mention.
UPDATE public.client_queries
SET leadline_attempts = greatest(leadline_attempts - cardinality(array_positions($1::bigint[], id::bigint)), 0),
    leadline_due_at = CASE WHEN status = 'auto_error' THEN now() ELSE leadline_due_at END
WHERE id = ANY ($1::bigint[]) AND status IN ('auto_error', 'auto_processing') AND api_status <> 'Cancelled';

-- name: requeue_unanswered
-- Queues again those that found nothing while the provider answered everything so. They are billed once.
WITH silenced AS (
    DELETE FROM leadline.empty_answers
    WHERE at >= (SELECT lower(silence) FROM leadline.provider)
      AND claimed_at < (SELECT coalesce(upper(silence), 'infinity') FROM leadline.provider)
    RETURNING query_id
), requeued AS (
    UPDATE public.client_queries SET status = 'auto_queued', api_status = 'The provider answered everything with nothing'
    WHERE id = ANY (ARRAY(SELECT query_id FROM silenced)) AND status = 'auto_completed' AND length = 0
    RETURNING client_tag
), unbilled AS (
    INSERT INTO leadline.bulk_usage (client_tag, queries, calls)
    SELECT client_tag, -count(*), 0 FROM requeued GROUP BY 1
)
SELECT count(*) FROM requeued;

-- name: prune_empty_answers
DELETE FROM leadline.empty_answers WHERE at < now() - interval '1 day';

-- name: count_queued
SELECT count(*) FROM public.client_queries WHERE status = 'auto_queued';

-- name: count_clients
SELECT count(*) FROM public.client_details;
