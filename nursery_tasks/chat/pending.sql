-- name: read
-- Each sender's oldest message, with its author's standing. Those of the admins $2, and of people with a code
-- or an order, come first. So does whatever shares an alias with them, or it would be overtaken.
WITH oldest AS MATERIALIZED (
    SELECT min(id) AS id,
           ARRAY(SELECT jsonb_path_query(aliases, '$[*]') #>> ARRAY[]::text[]) AS named
    FROM (SELECT id, message->'aliases' AS aliases FROM leadline.inbox WHERE message IS NOT NULL) AS waiting
    GROUP BY aliases
), authors AS MATERIALIZED (
    SELECT id, named, ARRAY(SELECT DISTINCT account_id FROM leadline.aliases WHERE alias = ANY (named)) AS owners
    FROM oldest
), people AS MATERIALIZED (
    SELECT id, named, owners,
           CASE WHEN cardinality(owners) = 0 THEN ARRAY[]::text[]
                ELSE ARRAY(SELECT alias FROM leadline.aliases WHERE account_id = ANY (owners)) END AS stored,
           cardinality(owners) > 0 AND (
               SELECT bool_or(code_id IS NOT NULL OR (
                   SELECT true FROM leadline.orders WHERE account_id = accounts.id LIMIT 1
               ) IS NOT NULL) FROM leadline.accounts WHERE accounts.id = ANY (owners)
           ) AS is_client
    FROM authors
), chosen AS MATERIALIZED (
    SELECT *, (named || stored) && ARRAY(
        SELECT unnest(named || stored) FROM people WHERE is_client OR (named || stored) && $2::text[]
    ) AS first
    FROM people ORDER BY first DESC, id LIMIT $1
)
SELECT chosen.id AS row_id, instance, message, first, stored, owners, standing.*, ({target}) AS target
FROM chosen
CROSS JOIN LATERAL (SELECT instance, message FROM leadline.inbox WHERE inbox.id = chosen.id LIMIT 1) AS inbox
LEFT JOIN LATERAL (
    SELECT accounts.xmin::text AS version, {account}, {facts}
    FROM leadline.accounts WHERE accounts.id = owners[1] LIMIT 1
) AS standing ON true
ORDER BY first DESC, chosen.id;

-- name: commit
-- Claims each message, and stores its author's session and its reply. Passes over a message whose author's
-- account has changed since it was read, or is locked.
WITH turns AS MATERIALIZED (
    SELECT * FROM jsonb_to_recordset($1) AS turns (
        row_id bigint, account_id bigint, version text, named text[], new_aliases text[], name text, session jsonb,
        instance text, chat text, priority smallint, reply text, reply_id text
    )
), claimed AS (
    UPDATE leadline.inbox SET message = NULL
    WHERE message IS NOT NULL AND id = ANY (ARRAY(
        SELECT row_id FROM turns WHERE account_id IS NULL OR (
            SELECT xmin::text FROM leadline.accounts WHERE id = turns.account_id FOR NO KEY UPDATE SKIP LOCKED
        ) = version
    ))
    RETURNING id
), kept AS MATERIALIZED (
    SELECT *, coalesce(account_id, nextval(pg_get_serial_sequence('leadline.accounts', 'id'))) AS owner
    FROM turns WHERE session IS NOT NULL AND row_id = ANY (ARRAY(SELECT id FROM claimed))
), accounts AS (
    INSERT INTO leadline.accounts AS old (id, name, session) OVERRIDING SYSTEM VALUE
    SELECT owner, name, session FROM kept
    ON CONFLICT (id) DO UPDATE
    SET seen_at = now(), name = coalesce(nullif(excluded.name, ''), old.name), session = excluded.session
), aliases AS (
    INSERT INTO leadline.aliases (alias, account_id, inferred)
    SELECT alias, owner, leadline.is_inferred(alias, named) FROM kept, unnest(new_aliases) AS alias
), respelt AS (
    UPDATE leadline.aliases SET inferred = NOT inferred FROM kept
    WHERE alias = ANY (named) AND inferred <> leadline.is_inferred(alias, named)
), replies AS (
    INSERT INTO leadline.outbox (instance, chat, priority, text, message_id, expires_at)
    SELECT instance, chat, priority, reply, reply_id, now() + make_interval(secs => $2)
    FROM kept WHERE reply IS NOT NULL AND ({worth_queueing}) ORDER BY row_id
    RETURNING pg_notify('leadline', 'outbox:' || instance)
)
SELECT id FROM claimed;
