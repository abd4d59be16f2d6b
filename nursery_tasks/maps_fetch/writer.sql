-- name: complete
-- Completes the queries $1 that are still ours and stores their leads $2, all or nothing.
-- AFTER triggers fire when the statement ends, so the e-mail hand-off finds its parent auto_completed.
WITH mine AS MATERIALIZED (
    SELECT done.*, fenced.client_tag, fenced.kept_before
    FROM jsonb_to_recordset($1)
         AS done(id bigint, claim uuid, claimed_at timestamptz, length integer, calls integer, cost jsonb,
                 offered integer, dropped jsonb),
    LATERAL (
        SELECT client_tag, CASE WHEN api_status = 'Waits for prepaid leads' THEN leadline_kept ELSE 0 END AS kept_before
        FROM public.client_queries
        WHERE id = done.id AND leadline_claim = done.claim AND status IN ('auto_processing', 'auto_error')
        FOR NO KEY UPDATE
    ) AS fenced
), offered AS MATERIALIZED (
    -- The tag is the query's as it is now: the client may have been renamed since the claim.
    SELECT client_query_id, (SELECT client_tag FROM mine WHERE id = client_query_id LIMIT 1) AS client_tag, name, website, types, zip_code, phone_number, full_address, city,
           place_link, timezone, review_count, rating, leadline_source, leadline_place_id, leadline_cid, leadline_latitude,
           leadline_longitude, leadline.website_key(website) AS key, row_number() OVER () AS position
    FROM jsonb_populate_recordset(NULL::public.client_query_results, $2)
    WHERE client_query_id IN (SELECT id FROM mine)
), judged AS MATERIALIZED (
    SELECT offered.*, coalesce((
        SELECT true FROM public."google map scraped data v1" AS legacy
        WHERE leadline.website_key(legacy.website) = offered.key LIMIT 1
    ), false) AS in_legacy,
    -- The test is worked out once, so a lead costs nothing while there are no lists.
    CASE WHEN EXISTS (SELECT FROM leadline.forgotten) OR offered.client_tag::text = ANY (ARRAY(
        SELECT client_tag FROM leadline.suppression_lists
    )) THEN leadline.standing(
        leadline.result_keys(leadline_place_id, offered.key, phone_number::text) || ('id:' || leadline_cid),
        ARRAY(SELECT id FROM leadline.suppression_lists WHERE client_tag = offered.client_tag::text)
    ) END AS standing
    FROM offered
), inserted AS (
    INSERT INTO public.client_query_results (
        client_query_id, client_tag, name, website, types, zip_code, phone_number, full_address, city,
        place_link, timezone, review_count, rating, leadline_source, leadline_place_id, leadline_cid, leadline_latitude,
        leadline_longitude, leadline_website_key
    )
    SELECT client_query_id, client_tag, name, website, types, zip_code, phone_number, full_address, city,
           place_link, timezone, review_count, rating, leadline_source, leadline_place_id, leadline_cid, leadline_latitude,
           leadline_longitude, key
    FROM judged
    WHERE standing IS NULL AND NOT in_legacy AND (
        SELECT true FROM public.client_query_results AS older
        WHERE older.leadline_website_key IS NULL AND leadline.website_key(older.website) = judged.key
          AND (older.client_tag = judged.client_tag
               OR NOT EXISTS (SELECT FROM leadline.controls WHERE name = 'websites' AND value = '"per-client"'))
        LIMIT 1
    ) IS NULL
    -- Writers that meet on two websites must meet in the same order, or they deadlock.
    ORDER BY key COLLATE "C", position
    ON CONFLICT DO NOTHING
    RETURNING client_query_id
), counted AS (
    SELECT mine.*, coalesce(kept, 0) AS kept, coalesce(in_legacy, 0) AS in_legacy,
           coalesce(suppressed, 0) AS suppressed, coalesce(forgotten, 0) AS forgotten
    FROM mine
    LEFT JOIN (SELECT client_query_id AS id, count(*) AS kept FROM inserted GROUP BY 1) AS new USING (id)
    LEFT JOIN (
        SELECT client_query_id AS id, count(*) FILTER (WHERE standing IS NULL) AS in_legacy,
               count(*) FILTER (WHERE standing = 'suppressed') AS suppressed,
               count(*) FILTER (WHERE standing = 'forgotten') AS forgotten
        FROM judged WHERE in_legacy OR standing IS NOT NULL GROUP BY 1
    ) AS unwanted USING (id)
), noted AS (
    INSERT INTO leadline.empty_answers (query_id, claimed_at) SELECT id, claimed_at FROM mine WHERE length = 0
), paid AS (
    INSERT INTO leadline.call_costs (query_id, client_tag, currency, amount)
    SELECT id, client_tag, key, value::numeric FROM mine, jsonb_each_text(cost)
), used AS (
    INSERT INTO leadline.bulk_usage (client_tag, queries, leads, calls)
    SELECT client_tag, count(*), sum(kept), sum(calls) FROM counted GROUP BY 1
)
UPDATE public.client_queries AS queries
SET status = 'auto_completed',
    api_status = 'auto_ok',
    length = counted.length,
    leadline_claim = NULL,
    leadline_due_at = NULL,
    leadline_calls = coalesce(leadline_calls, 0) + counted.calls,
    leadline_kept = counted.kept + counted.kept_before,
    leadline_dropped = counted.dropped || jsonb_strip_nulls(jsonb_build_object(
        'in_legacy_table', nullif(counted.in_legacy, 0),
        'suppressed', nullif(counted.suppressed, 0),
        'forgotten', nullif(counted.forgotten, 0),
        'duplicate', nullif(greatest(
            counted.offered - counted.in_legacy - counted.suppressed - counted.forgotten - counted.kept - counted.kept_before, 0
        ), 0)
    )),
    leadline_finished_at = now()
FROM counted
WHERE queries.id = counted.id AND queries.id = ANY (ARRAY(SELECT id FROM mine))
RETURNING queries.id, counted.claim, counted.kept, leadline_dropped AS dropped;

-- name: await_credit
-- Queues again query $1, which has just been completed with only some of its leads. It is counted when it has them all.
WITH requeued AS (
    UPDATE public.client_queries SET status = 'auto_queued', api_status = 'Waits for prepaid leads', leadline_finished_at = NULL
    WHERE id = $1 RETURNING client_tag
)
INSERT INTO leadline.bulk_usage (client_tag, queries, calls) SELECT client_tag, -1, 0 FROM requeued;

-- name: put_back
-- Returns the queries $1 that are still ours to the queue: as errors, or as they were found.
-- One whose client was renamed meanwhile may have failed for that alone, so it starts afresh.
WITH returned AS (
    UPDATE public.client_queries AS queries
    SET status = CASE WHEN back.requeue OR back.claimed_for <> queries.client_tag THEN 'auto_queued' ELSE 'auto_error' END,
        api_status = coalesce(back.reason, api_status),
        leadline_claim = NULL,
        leadline_calls = coalesce(leadline_calls, 0) + back.calls,
        leadline_attempts = leadline_attempts - back.refund::integer,
        leadline_due_at = coalesce(now() + make_interval(secs => back.retry_in), 'infinity')
    FROM jsonb_to_recordset($1)
         AS back(id bigint, claim uuid, requeue boolean, reason text, refund boolean, retry_in float8, calls integer,
                 cost jsonb, claimed_for text)
    WHERE queries.id = back.id AND queries.id = ANY ($2::bigint[])
      AND leadline_claim = back.claim AND status IN ('auto_processing', 'auto_error')
    RETURNING queries.id, back.claim, queries.client_tag, back.calls, back.cost
), paid AS (
    INSERT INTO leadline.call_costs (query_id, client_tag, currency, amount)
    SELECT id, client_tag, key, value::numeric FROM returned, jsonb_each_text(cost)
), used AS (
    INSERT INTO leadline.bulk_usage (client_tag, calls)
    SELECT client_tag, sum(calls) FROM returned WHERE calls > 0 GROUP BY 1
)
SELECT id, claim FROM returned;
