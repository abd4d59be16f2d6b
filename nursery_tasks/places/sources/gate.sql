-- name: canary
SELECT canary FROM leadline.provider;

-- name: save_canary
-- $1 found something $2 seconds ago.
UPDATE leadline.provider SET canary = $1, canary_at = greatest(canary_at, now() - make_interval(secs => $2));

-- name: begin_silence
-- It began after the last search that found something: $1 seconds ago, as far as this daemon knows.
-- The margin is for searches that were sent before that one and reached the provider after it.
UPDATE leadline.provider
SET silence = tstzrange(greatest(canary_at, now() - make_interval(secs => $1)) - interval '2 seconds', NULL)
WHERE upper_inf(silence) IS NOT TRUE
RETURNING true;

-- name: uncache_silence
-- The empty answers since it began were believed, and must not reach another order.
DELETE FROM leadline.cached_searches WHERE id IN (
    SELECT search_id FROM leadline.cached_pages, leadline.provider WHERE asked_at <@ silence AND places = '[]'
);
