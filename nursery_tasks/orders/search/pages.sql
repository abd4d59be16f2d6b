-- name: save_progress
UPDATE leadline.orders SET calls = $3, seconds_run = $4, searches = $5, planned = $6, cost = $7
WHERE id = $1 AND run = $2 AND finished_at IS NULL
RETURNING stop_requested, leads_so_far;

-- name: note_leads
UPDATE leadline.orders SET leads_so_far = $2 WHERE id = $1;

-- name: pages
SELECT step, dots, last FROM leadline.order_pages WHERE order_id = $1 ORDER BY number OFFSET $2 LIMIT $3;

-- name: add_page
INSERT INTO leadline.order_pages (order_id, number, step, dots, last) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT DO NOTHING;

-- name: count_leads
SELECT count(*) FROM leadline.order_places WHERE order_id = $1 AND verdict = 'new';

-- name: recognise
-- For each place key $2, website $3 and source's id $4: has order $1 seen it, and which of its leads have the same website?
-- That is not asked of the website keys $5.
SELECT website_key,
       EXISTS (SELECT FROM leadline.order_places WHERE order_id = $1 AND place_key IN (seen.place_key, 'id:' || place_id)) AS seen,
       (
           SELECT jsonb_agg(jsonb_build_array(place->'phone', place->'address')) FROM leadline.order_places
           WHERE order_id = $1 AND website_key = seen.website_key AND verdict IN ('new', 'spare')
             AND seen.website_key <> ALL ($5::text[])
       ) AS branches
FROM (
    SELECT place_key, place_id, position, leadline.website_key(website) AS website_key
    FROM unnest($2::text[], $3::text[], $4::text[]) WITH ORDINALITY AS given(place_key, website, place_id, position)
) AS seen
ORDER BY position;

-- name: withhold
UPDATE leadline.order_places SET verdict = given.verdict
FROM unnest($2::text[], $3::text[]) AS given(place_key, verdict)
WHERE order_id = $1 AND order_places.place_key = given.place_key;

-- name: promote_spares
UPDATE leadline.order_places SET verdict = 'new'
WHERE order_id = $1 AND place_key IN (
    SELECT place_key FROM leadline.order_places WHERE order_id = $1 AND verdict = 'spare' ORDER BY position LIMIT $2
);

-- name: has_emails
SELECT EXISTS (
    SELECT FROM leadline.order_places WHERE order_id = $1 AND verdict = 'new'
      AND (place->'emails' <> '[]' OR place->'socials' <> '[]' OR place->>'email_note' IS NOT NULL)
);

-- name: add_places
INSERT INTO leadline.order_places (order_id, place_key, website_key, verdict, place, line_key, joined_to, listing)
SELECT $1, given.* FROM jsonb_to_recordset($2) AS given(
    place_key text, website_key text, verdict text, place jsonb, line_key text, joined_to text, listing jsonb
)
ON CONFLICT (order_id, place_key) DO UPDATE SET (website_key, verdict, place, joined_to, listing)
    = (excluded.website_key, excluded.verdict, excluded.place, excluded.joined_to, excluded.listing);

-- name: on_the_same_lines
-- What order $1, and those that it continues, have seen with the line keys $2, within $4 degrees of the latitudes $3.
-- A chain's call centre has branches everywhere.
SELECT DISTINCT ON (place_key) order_id = $1 AS is_own, verdict, place, listing, joined_to
FROM unnest($2::text[], $3::float8[]) AS given(line_key, latitude), (
    SELECT $1::bigint AS id
    UNION SELECT series.id FROM leadline.orders AS this
    JOIN leadline.orders AS series ON series.id = this.continues OR series.continues = this.continues
    WHERE this.id = $1
) AS series, LATERAL (
    SELECT * FROM leadline.order_places WHERE order_id = series.id AND line_key = given.line_key OFFSET 0
) AS seen
WHERE (abs((place->>'latitude')::float8 - latitude) > $4) IS NOT TRUE
ORDER BY place_key, order_id DESC;

-- name: verdicts
SELECT verdict, count(*) FROM leadline.order_places WHERE order_id = $1 GROUP BY verdict;

-- name: leads
SELECT position, place FROM leadline.order_places
WHERE order_id = $1 AND verdict = 'new' AND position > $2 ORDER BY position LIMIT $3;
