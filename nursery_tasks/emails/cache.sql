-- name: look_up
SELECT findings, read_at FROM leadline.site_findings
WHERE key = leadline.website_key($1) AND read_at > now() - make_interval(days => $2)
  AND findings->'temporary' = 'false';

-- name: store
-- A failure that may pass does not replace a real reading, however old.
INSERT INTO leadline.site_findings AS kept (key, findings)
SELECT key, $2 FROM leadline.website_key($1) AS key WHERE key IS NOT NULL
ON CONFLICT (key) DO UPDATE SET findings = excluded.findings, read_at = now()
WHERE excluded.findings->'temporary' = 'false' OR kept.findings->'temporary' = 'true';
