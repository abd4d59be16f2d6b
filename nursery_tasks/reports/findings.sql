-- name: page
-- Of order $1 after position $2: those with the verdict $3, and with the words $4 or with the digits $5 in their phone.
SELECT position, verdict, place, (
    SELECT lead.place->>'name' FROM leadline.order_places AS lead WHERE lead.order_id = $1 AND lead.place_key = seen.joined_to
) AS joined_to
FROM leadline.order_places AS seen
WHERE order_id = $1 AND position > $2 AND ($3::text IS NULL OR verdict = $3) AND (
    $4::text IS NULL
    OR ($5::text IS NOT NULL AND strpos(translate(place->>'phone', '+()-. ', ''), $5) > 0)
    OR leadline.plain_words(concat_ws(
        ' ', place->>'name', place->>'address', place->>'postcode', place->>'website', place->>'types', place->>'emails'
    )) LIKE ALL ((SELECT leadline.word_patterns($4))::text[])
)
ORDER BY position LIMIT $6;

-- name: points
-- At most $3 of the orders $1 with one of the verdicts $2.
SELECT verdict, array_agg(latitude), array_agg(longitude), array_agg(order_id || '/' || position)
FROM (
    SELECT order_id, verdict, position,
           round((place->'latitude')::numeric, 5)::float8 AS latitude, round((place->'longitude')::numeric, 5)::float8 AS longitude
    FROM leadline.order_places
    WHERE order_id = ANY ($1::bigint[]) AND verdict = ANY ($2::text[]) AND place->>'latitude' IS NOT NULL AND place->>'longitude' IS NOT NULL
    LIMIT $3
) AS placed
GROUP BY verdict;
