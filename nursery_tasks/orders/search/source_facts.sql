-- name: sources
SELECT DISTINCT place->>'source' FROM leadline.order_places WHERE order_id = $1 AND verdict = 'new';

-- name: nearby_postcode
SELECT mode() WITHIN GROUP (ORDER BY place->>'postcode') FROM leadline.order_places
WHERE order_id = $1 AND verdict = 'outside';
