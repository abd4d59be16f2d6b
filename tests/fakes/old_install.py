"""Databases as agencies had them before Leadline, and the worker that served them."""

import json
from contextlib import asynccontextmanager, contextmanager

from nursery_tasks.database.pool import Refused, open_database
from tests.fakes.harness import Stage
from tests.fakes.provider import business, fake_provider

LEGACY = '"google map scraped data v1"'

TABLES = f"""
CREATE TABLE client_details (id serial PRIMARY KEY, client_tag text UNIQUE, zip_codes text[]);
CREATE TABLE client_queries (
    id bigserial PRIMARY KEY, client_tag text, query text, status text, api_status text, region text,
    latitude numeric(10, 7), longitude numeric(10, 7), length int, created_at timestamptz DEFAULT now()
);
CREATE TABLE client_query_results (
    id bigserial PRIMARY KEY, client_query_id bigint REFERENCES client_queries, client_tag text, name text,
    website text UNIQUE, types text[], zip_code text, phone_number text, full_address text, city text,
    place_link text, timezone text, review_count int, rating numeric(2, 1)
);
CREATE TABLE email_scraper_node (id serial PRIMARY KEY, url text UNIQUE, client_tag text, status text);
CREATE TABLE {LEGACY} (id serial PRIMARY KEY, name text, website text);
INSERT INTO client_details (client_tag, zip_codes) VALUES ('client_a', '{{80302}}');
"""


def own_trigger(column="url", name="trg_add_website_to_email_scraper_auto"):
    return f"""
    CREATE FUNCTION pass_on() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF (SELECT status FROM client_queries WHERE id = NEW.client_query_id) = 'auto_completed' THEN
            INSERT INTO email_scraper_node ({column}, client_tag, status)
            VALUES (NEW.website, NEW.client_tag, 'auto_queued') ON CONFLICT DO NOTHING;
        END IF;
        RETURN NEW;
    END $$;
    CREATE TRIGGER {name} AFTER INSERT ON client_query_results FOR EACH ROW EXECUTE FUNCTION pass_on();
    """


def own_fetch(returns="SETOF client_queries", returning="q.*"):
    return f"""
    CREATE FUNCTION fetch_auto_queries(p_batch_size int) RETURNS {returns} LANGUAGE plpgsql AS $$ BEGIN
        RETURN QUERY UPDATE client_queries q SET status = 'auto_processing' WHERE q.id = ANY (ARRAY(
            SELECT due.id FROM client_queries due WHERE due.status IN ('auto_queued', 'auto_error')
            ORDER BY due.status DESC, due.id LIMIT p_batch_size FOR UPDATE SKIP LOCKED
        )) RETURNING {returning};
    END $$;
    """


_DEFINITIONS = """
WITH tables AS (SELECT * FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r')
SELECT concat_ws(' ', 'table', relname, relacl, relrowsecurity, relowner) FROM tables
UNION ALL SELECT concat_ws(' ', 'column', table_name, column_name, ordinal_position, udt_name, is_nullable,
                           column_default) FROM information_schema.columns WHERE table_schema = 'public'
UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
          WHERE conrelid IN (SELECT oid FROM tables)
UNION ALL SELECT concat(pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE NOT tgisinternal
UNION ALL SELECT concat(pg_get_functiondef(oid), proacl) FROM pg_proc
          WHERE pronamespace = 'public'::regnamespace
UNION ALL SELECT 'schema ' || nspname FROM pg_namespace
"""


async def snapshot(database):
    """A set of facts: every definition, and every value of every row. Mere additions give a superset."""
    facts = {row[0] for row in await database.fetch(_DEFINITIONS)}
    for (table,) in await database.fetch("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        rows = await database.fetch(f'SELECT to_json(t)::text FROM "{table}" t ORDER BY id')
        facts.add((table, len(rows)))
        for place, (row,) in enumerate(rows):
            facts |= {(table, place, column, repr(value)) for column, value in json.loads(row).items()}
    return facts


@asynccontextmanager
async def connected(url):
    async with open_database(url) as database:
        await database.connect()
        yield database


@asynccontextmanager
async def stage_at(url, folder):
    async with (
        connected(url) as database,
        fake_provider(lambda params: [business(f"{params['query']} {n}") for n in range(3)]) as provider,
    ):
        yield Stage(database, folder, provider)


def as_role(url, role):
    return url.replace("//leadline@", f"//{role}@")


@contextmanager
def database_with_roles(postgres, **roles):
    """An empty database. Roles belong to the whole server, so they are dropped after it."""
    postgres.psql("".join(f"CREATE ROLE {name} LOGIN {options};" for name, options in roles.items()))
    try:
        with postgres.scratch("template0") as url:
            yield url
    finally:
        postgres.psql(f"DROP ROLE {', '.join(roles)}")


class OldWorker:
    """The documented steps, each a statement of its own, with no lease and no token."""

    def __init__(self, database):
        self.database = database

    async def take(self, count):
        return await self.database.fetch("SELECT id, client_tag, query FROM fetch_auto_queries($1)", count)

    async def finish(self, query, websites):
        known = await self.database.fetch(f"SELECT website FROM {LEGACY} WHERE website = ANY ($1)", websites)
        for website in sorted(set(websites) - {row[0] for row in known}):
            try:
                await self.database.execute(
                    "INSERT INTO client_query_results (client_query_id, client_tag, website) "
                    "VALUES ($1, $2, $3)",
                    query["id"],
                    query["client_tag"],
                    website,
                )
            except Refused as refusal:
                if refusal.sqlstate != "23505":
                    raise
        await self.database.execute(
            "UPDATE client_queries SET status = 'auto_completed', api_status = 'auto_ok', length = $2 "
            "WHERE id = $1",
            query["id"],
            len(websites),
        )

    async def fail(self, query):
        await self.database.execute(
            "UPDATE client_queries SET status = 'auto_error', api_status = 'Timeout' WHERE id = $1",
            query["id"],
        )
