-- name: look_up
SELECT number, findings, read_at
FROM jsonb_to_recordset($1) AS given(number integer, website text, days integer), LATERAL (
    SELECT * FROM leadline.site_findings WHERE key = leadline.website_key(website) LIMIT 1
) AS kept
WHERE read_at > now() - make_interval(days => days) AND findings->'temporary' = 'false';

-- name: store
-- A failure that may pass does not replace a real reading, however old.
INSERT INTO leadline.site_findings AS kept (key, findings)
SELECT DISTINCT ON (key) key, findings
FROM jsonb_to_recordset($1) AS given(website text, findings jsonb), leadline.website_key(website) AS key
WHERE key IS NOT NULL ORDER BY key, findings->'temporary'
ON CONFLICT (key) DO UPDATE SET findings = excluded.findings, read_at = now()
WHERE excluded.findings->'temporary' = 'false' OR kept.findings->'temporary' = 'true';
