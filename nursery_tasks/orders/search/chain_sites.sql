-- name: hosts
-- Those with $2 or more branches in order $1. The house number tells buildings apart, but not their suites.
SELECT split_part(website_key, '/', 1) AS host FROM leadline.order_places
WHERE order_id = $1 AND website_key IS NOT NULL AND verdict <> 'closed'
GROUP BY 1
HAVING count(DISTINCT coalesce(substring(place->>'address' FROM '\d+'), place->>'address')) >= $2
   AND count(DISTINCT right(regexp_replace(place->>'phone', '\D', '', 'g'), 7)) >= $2;

-- name: drop
-- Returns how many of them were leads.
WITH branches AS (
    SELECT place_key, verdict FROM leadline.order_places
    WHERE order_id = $1 AND verdict IN ('new', 'spare', 'unread') AND split_part(website_key, '/', 1) = ANY ($2::text[])
), dropped AS (
    UPDATE leadline.order_places SET verdict = 'filtered'
    WHERE order_id = $1 AND place_key IN (SELECT place_key FROM branches)
)
SELECT count(*) FROM branches WHERE verdict = 'new';
