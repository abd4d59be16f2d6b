-- name: raise
WITH pruned AS (
    DELETE FROM leadline.incidents WHERE subject IN (
        SELECT subject FROM leadline.incidents WHERE raised_at < now() - interval '7 days' AND subject <> $1
        FOR UPDATE SKIP LOCKED
    )
)
INSERT INTO leadline.incidents (subject, text) VALUES ($1, $2)
ON CONFLICT (subject) DO UPDATE
SET text = $2, raised_at = now(),
    times = CASE WHEN incidents.raised_at < now() - interval '1 day' THEN 1 ELSE incidents.times + 1 END;

-- name: recent
SELECT subject, text, times, raised_at FROM leadline.incidents
WHERE raised_at > now() - interval '1 day' ORDER BY raised_at DESC LIMIT $1;

-- name: untold
-- Those told together share a told_at. After three such messages in ten minutes, the rest wait and go as one.
SELECT subject FROM leadline.incidents
WHERE raised_at > now() - interval '1 day'
  AND (told_at IS NULL OR (told_at < raised_at AND told_at < now() - interval '1 hour'))
  AND (SELECT count(DISTINCT told_at) FROM leadline.incidents WHERE told_at > now() - interval '10 minutes') < 3

-- name: take
UPDATE leadline.incidents SET told_at = now() WHERE subject IN ({untold} FOR UPDATE SKIP LOCKED)
RETURNING subject, text, times, raised_at;
