"""Supabase's roles and default privileges, on plain Postgres. ``project_owner`` stands for its postgres."""

import pytest

from config.load import SettingsError
from daemon.startup import prepare
from nursery_tasks.database.pool import Refused
from tests.fakes.harness import eventually
from tests.fakes.old_install import (
    LEGACY,
    TABLES,
    OldWorker,
    as_role,
    connected,
    database_with_roles,
    snapshot,
    stage_at,
)

DOCUMENTED = ["client_details", "client_queries", "client_query_results", "email_scraper_node", LEGACY]
OPEN_BY_DEFAULT = "".join(
    f"ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON {kind} TO anon, authenticated, service_role;"
    for kind in ("TABLES", "SEQUENCES", "FUNCTIONS")
)
OPT_IN = "ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC"
REACHABLE = """
SELECT relname FROM pg_class
WHERE relnamespace::regnamespace::text IN ('public', 'leadline') AND CASE relkind
    WHEN 'S' THEN has_sequence_privilege($1, oid, 'USAGE, SELECT, UPDATE')
    ELSE has_table_privilege($1, oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER') END
UNION ALL SELECT proname FROM pg_proc
WHERE pronamespace = 'public'::regnamespace AND has_function_privilege($1, oid, 'EXECUTE')
UNION ALL SELECT 'leadline' WHERE has_schema_privilege($1, 'leadline', 'USAGE')
"""


@pytest.fixture
def project(postgres):
    roles = {"project_owner": "", "anon": "", "authenticated": "", "service_role": "BYPASSRLS", "staff": ""}
    with database_with_roles(postgres, **roles) as url:
        name = postgres.psql("SELECT current_database()", url)
        postgres.psql(f"ALTER DATABASE {name} OWNER TO project_owner")
        yield url


@pytest.mark.parametrize("defaults", [OPEN_BY_DEFAULT, OPT_IN], ids=["open by default", "opt-in grants"])
async def test_what_we_create_is_closed_to_the_public_key_and_open_to_the_service_key(
    project, defaults, tmp_path, logs
):
    async with (
        stage_at(as_role(project, "project_owner"), tmp_path) as stage,
        connected(as_role(project, "service_role")) as service,
    ):
        await stage.database.execute(defaults)
        async with stage.tree() as branches:
            await eventually(lambda: branches.listener.hearing)
            announced = branches.listener.subscribe("queries")
            await service.execute(
                "INSERT INTO client_details VALUES ('a', '{80302}');"
                f"INSERT INTO {LEGACY} (website) VALUES ('https://known.example');"
                "INSERT INTO client_queries (client_tag, query, region) VALUES ('a', 'dentists', 'US')"
            )
            assert await announced.wait(10)
            await stage.wait_completed(1)
        await service.execute(
            "INSERT INTO client_query_results (client_query_id, website) VALUES (1, 'x.test')"
        )
        assert await service.fetchval("SELECT count(*) FROM email_scraper_node") == 4
        await service.execute("UPDATE client_queries SET status = 'auto_queued'")
        assert len(await OldWorker(service).take(5)) == 1
        for role in ("anon", "authenticated"):
            assert await stage.database.fetch(REACHABLE, role) == []
        for table in DOCUMENTED:
            sql = "SELECT relrowsecurity FROM pg_class WHERE oid = $1::text::regclass"
            assert await stage.database.fetchval(sql, table)
    async with connected(as_role(project, "anon")) as anon:
        with pytest.raises(Refused, match="permission denied"):
            await OldWorker(anon).take(1)
    assert not [entry for entry in logs if entry["level"] == "warning"]


async def test_tables_that_were_already_exposed_get_a_warning_and_no_change(project, tmp_path, logs):
    async with stage_at(as_role(project, "project_owner"), tmp_path) as stage:
        await stage.database.execute(
            f"{OPEN_BY_DEFAULT}{TABLES} DROP TABLE {LEGACY};"
            "ALTER TABLE client_details ENABLE ROW LEVEL SECURITY"
        )
        before = await snapshot(stage.database)
        async with stage.tree():
            assert before <= await snapshot(stage.database)
    (warning,) = [entry for entry in logs if entry["level"] == "warning"]
    assert warning["tables"] == "client_queries, client_query_results, email_scraper_node"


@pytest.mark.parametrize(
    "policy",
    [
        None,
        "TO authenticated USING (true)",
        "FOR INSERT WITH CHECK (true)",
        "FOR SELECT USING (true)",  # a claim locks rows, for which it needs the right to update them
        "USING (client_tag = current_setting('request.jwt.claim.sub', true))",
    ],
)
async def test_a_role_that_row_level_security_blinds_is_refused_with_the_cause(project, policy):
    async with connected(as_role(project, "project_owner")) as owner:
        await owner.execute(
            f"{TABLES} GRANT ALL ON ALL TABLES IN SCHEMA public TO staff;"
            "INSERT INTO client_queries (client_tag, status) VALUES ('client_a', 'auto_queued');"
            "ALTER TABLE client_queries ENABLE ROW LEVEL SECURITY;"
            + (f"CREATE POLICY theirs ON client_queries {policy}" if policy else "")
        )
    async with connected(as_role(project, "staff")) as staff:
        assert await staff.fetch("SELECT FROM client_queries FOR UPDATE") == []
        with pytest.raises(SettingsError, match=r"Row-level security hides .* client_queries from"):
            await prepare(staff)


async def test_a_role_with_grants_and_a_policy_works_once_the_owner_has_migrated(project, tmp_path):
    async with (
        connected(as_role(project, "project_owner")) as owner,
        stage_at(as_role(project, "staff"), tmp_path) as stage,
    ):
        await owner.execute(TABLES)
        with pytest.raises(SettingsError, match="must own the tables"):
            await prepare(stage.database)
        await prepare(owner)
        await owner.execute(
            "GRANT USAGE ON SCHEMA leadline TO staff;"
            "GRANT ALL ON ALL TABLES IN SCHEMA public, leadline TO staff;"
            "GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO staff;"
            "ALTER TABLE client_queries ENABLE ROW LEVEL SECURITY;"
            "CREATE POLICY staff ON client_queries TO staff USING (true)"
        )
        await stage.add_queries("dentists")
        async with stage.tree():
            await stage.wait_completed(1)
