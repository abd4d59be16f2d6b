-- name: hidden_tables
-- Row-level security with no policy for us shows no rows and no error, which looks like an empty queue.
-- We must read (r) every row, and claiming a query also needs the right to update (w) it.
SELECT DISTINCT relname FROM pg_class, unnest('{r, w}'::"char"[]) AS command
WHERE relnamespace = 'public'::regnamespace AND relname = ANY ($1::name[]) AND row_security_active(oid)
  AND (command = 'r' OR relname = 'client_queries')
  AND NOT EXISTS (
      SELECT FROM pg_policy, unnest(polroles) AS role
      WHERE polrelid = pg_class.oid AND polpermissive AND (role = 0 OR pg_has_role(role, 'USAGE'))
        AND polcmd IN ('*', command) AND pg_get_expr(polqual, polrelid) = 'true'
  )
ORDER BY relname;

-- name: exposed_tables
-- Those that Supabase's public roles can reach.
SELECT DISTINCT relname FROM pg_class, pg_roles
WHERE relnamespace = 'public'::regnamespace AND relname = ANY ($1::name[]) AND NOT relrowsecurity
  AND rolname IN ('anon', 'authenticated')
  AND has_table_privilege(pg_roles.oid, pg_class.oid, 'SELECT, INSERT, UPDATE, DELETE')
ORDER BY relname;
