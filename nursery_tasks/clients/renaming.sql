-- name: tables
-- Ours that name a client, and the agency's that we write. The catalogue knows those that are added later too.
SELECT attrelid::regclass::text FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
WHERE attname = 'client_tag' AND NOT attisdropped AND attgenerated = '' AND relkind IN ('r', 'p')
  AND (relnamespace = 'leadline'::regnamespace OR (
      relnamespace = 'public'::regnamespace
      AND relname IN ('client_details', 'client_queries', 'client_query_results', 'email_scraper_node')
  ))
-- As the bulk writer takes them, which makes a deadlock rare.
ORDER BY relname <> 'client_queries', relname <> 'client_query_results', relname;

-- name: own_account
-- An account that is named after the client, from the alias $1 to $2.
WITH left_over AS (DELETE FROM leadline.aliases WHERE alias = $1 RETURNING account_id),
named AS (UPDATE leadline.accounts SET name = $2 WHERE id IN (SELECT account_id FROM left_over))
INSERT INTO leadline.aliases (alias, account_id) SELECT $2, account_id FROM left_over
ON CONFLICT (alias) DO UPDATE SET account_id = excluded.account_id;
