-- name: own_pages
SELECT step, cache_key, cache_search, cache_page FROM leadline.order_pages WHERE order_id = $1 ORDER BY number;

-- name: searches
-- For each of the keys $1, the search to follow: the one of $2 that is begun, or else the latest with an answer.
-- It is at most $3 seconds old. Is an order other than $4 adding to it?
SELECT DISTINCT ON (key) key, id, last_page,
       coalesce(holder <> $4 AND held_until > now(), false)
           AND EXISTS (SELECT FROM leadline.orders WHERE id = holder AND finished_at IS NULL) AS busy
FROM leadline.cached_searches
WHERE key = ANY ($1::text[]) AND expires_at > now() AND began_at > now() - make_interval(secs => $3)
ORDER BY key, id = ANY ($2::bigint[]) DESC, last_page > 0 DESC, id DESC;

-- name: unread
-- The pages of the searches $1 after the pages $2, as they came in.
SELECT page.id FROM unnest($1::bigint[], $2::bigint[]) AS followed(search_id, read_to)
JOIN leadline.cached_pages AS page ON page.search_id = followed.search_id AND page.id > read_to
ORDER BY page.id;

-- name: page
SELECT key, search_id, step, places, last, asked_at
FROM leadline.cached_pages AS page JOIN leadline.cached_searches AS search ON search.id = search_id
WHERE page.id = $1;

-- name: lock_key
SELECT pg_advisory_xact_lock(hashtextextended($1, 0));

-- name: begin
INSERT INTO leadline.cached_searches (key, expires_at) VALUES ($1, now() + make_interval(secs => $2)) RETURNING id;

-- name: hold
UPDATE leadline.cached_searches SET holder = $2, held_until = now() + make_interval(secs => $3)
WHERE id = $1 AND last_page = $4
RETURNING true;

-- name: renew
UPDATE leadline.cached_searches SET held_until = now() + make_interval(secs => $2) WHERE holder = $1;

-- name: release
UPDATE leadline.cached_searches SET holder = NULL, held_until = NULL WHERE holder = $1 AND key <> ALL ($2::text[]);

-- name: add_page
-- Nothing is added by an order that has lost the search, nor an empty page while the provider is silent.
WITH added AS (
    INSERT INTO leadline.cached_pages (search_id, order_id, number, step, places, last)
    SELECT id, holder, $3, $4, leadline.blank_forgotten($5), $6 FROM leadline.cached_searches
    WHERE id = $1 AND holder = $2
      AND ($5 <> '[]' OR NOT EXISTS (SELECT FROM leadline.provider WHERE upper_inf(silence)))
    FOR NO KEY UPDATE
    ON CONFLICT (search_id, order_id, number) DO UPDATE SET last = excluded.last
    RETURNING id, pg_column_size(places) + pg_column_size(step) AS size
)
UPDATE leadline.cached_searches SET last_page = added.id, bytes = bytes + size FROM added
WHERE cached_searches.id = $1
RETURNING last_page;

-- name: note_page
UPDATE leadline.order_pages
SET cache_key = $3, cache_search = $4, cache_page = $5, reused = $6::timestamptz IS NOT NULL,
    asked_at = coalesce($6, asked_at)
WHERE order_id = $1 AND number = $2;

-- name: age
SELECT extract(epoch FROM now() - min(asked_at))::float8, count(*) FILTER (WHERE reused)
FROM leadline.order_pages WHERE order_id = $1;
