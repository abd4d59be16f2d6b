import getpass

from nursery_tasks.clients import keys
from nursery_tasks.database.pruning import prune
from tests.fakes.api import ApiCallers


async def test_a_key_is_shown_once_stored_as_a_digest_and_revoked(leadline, stage):
    await stage.add_client("acme")
    api = ApiCallers(stage)
    made = await leadline("keys", "create", "--client", "ACME", "--name", "Zapier", "--json")
    admin = await leadline("keys", "create", "--admin", "--json")
    assert (await api.with_key(made["key"]).get("/balance")).json()["client"] == "acme"

    stored = await stage.database.fetchval("SELECT string_agg(keys::text, '') FROM leadline.api_keys AS keys")
    listed, shown = await leadline("keys", "list", "--json"), await leadline("keys", "list")
    assert made["key"][9:] not in f"{stored} {listed} {shown}"
    assert [(key["client"], bool(key["used_at"])) for key in listed] == [("acme", True), (None, False)]
    assert f"{made['key'][:9]}...  client acme (Zapier): made" in shown

    assert "Key 1 of client acme is revoked." in await leadline("keys", "revoke", made["id"])
    assert (await api.with_key(made["key"]).get("/balance")).status_code == 401
    assert (await api.with_key(admin["key"]).get("/clients")).status_code == 200
    await stage.database.execute("UPDATE leadline.api_keys SET revoked_at = revoked_at - interval '91 days'")
    await prune(stage.database)
    assert [key["id"] for key in await leadline("keys", "list", "--json")] == [admin["id"]]


async def test_a_key_needs_one_owner_that_exists(leadline, stage, monkeypatch):
    await stage.add_client("acme")
    assert "either --client" in await leadline("keys", "create", code=65)
    assert "either --client" in await leadline("keys", "create", "--admin", "--client", "acme", code=65)
    assert "Did you mean 'acme'" in await leadline("keys", "create", "--client", "acne", code=65)
    assert "no client ''" in await leadline("keys", "create", "--client", "", code=65)
    assert "no such key" in await leadline("keys", "revoke", "7", code=65)

    monkeypatch.setattr(keys, "MAX_KEYS", 1)
    assert "off until HTTP_LISTEN" in await leadline("keys", "create", "--client", "acme")
    assert "Revoke one first" in await leadline("keys", "create", "--client", "acme", code=65)


async def test_changes_from_the_shell_are_recorded_without_their_secrets(leadline, stage):
    await leadline("clients", "add", "acme", "80302")
    await leadline("clients", "credit", "acme", 500)
    made = await leadline("keys", "create", "--client", "acme", "--json")
    await leadline("keys", "revoke", made["key"])
    await leadline(
        "webhooks", "add", "https://crm.example/secret", "--client", "acme", "--header", "A: secret"
    )
    await leadline("webhooks", "change", 1, "--new-secret")
    await leadline("webhooks", "remove", 1)
    await leadline("clients", "archive", "acme", "--undo")
    await leadline("keys", "revoke", 7, code=65)
    await leadline("keys", "list")
    await leadline("clients", "credit", "acme")

    rows = await stage.database.fetch("SELECT admin, command FROM leadline.admin_commands ORDER BY id")
    assert {admin for admin, _ in rows} == {f"shell:{getpass.getuser()}"}
    assert [command for _, command in rows] == [
        "clients add acme",
        "clients credit acme 500",
        "keys create acme",
        f"keys revoke {made['begins']}",
        "webhooks add acme",
        "webhooks change 1",
        "webhooks remove 1",
        "clients archive acme --undo",
    ]
