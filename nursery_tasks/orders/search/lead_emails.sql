-- name: unread
SELECT position, place_key, place FROM leadline.order_places
WHERE order_id = $1 AND (verdict = 'new' OR (verdict = 'spare' AND $2)) AND position > $3
  AND place->>'email_note' IS NULL
ORDER BY position LIMIT $4;

-- name: store
UPDATE leadline.order_places AS places SET place = given.place
FROM jsonb_to_recordset($1) AS given(order_id bigint, place_key text, place jsonb)
WHERE places.order_id = given.order_id AND places.place_key = given.place_key;

-- name: drop_those_without
-- $2 is the wanted count.
WITH judged AS (
    SELECT place_key, CASE
        WHEN place->'emails' <> '[]' THEN CASE
            WHEN count(*) FILTER (WHERE place->'emails' <> '[]') OVER (ORDER BY position) > $2::integer
            THEN 'spare' ELSE 'new' END
        WHEN $3 OR place->>'email_note' IS NOT NULL THEN 'no_email'
        ELSE 'unread' END AS verdict
    FROM leadline.order_places WHERE order_id = $1 AND verdict IN ('new', 'spare')
)
UPDATE leadline.order_places AS places SET verdict = judged.verdict FROM judged
WHERE order_id = $1 AND places.place_key = judged.place_key AND places.verdict <> judged.verdict;

-- name: note_the_unread
UPDATE leadline.order_places SET place = jsonb_set(place, '{email_note}', to_jsonb($2::text))
WHERE order_id = $1 AND verdict = 'new' AND place->>'email_note' IS NULL AND place->'emails' = '[]';
