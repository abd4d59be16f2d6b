"""The README's steps for the service, with root's commands beside a daemon that is not root."""

import pytest

from nursery_tasks.runtime.nurseries import open_helpers
from tests.conftest import one_page
from tests.fakes.harness import ADMIN, rows_of
from tests.fakes.machine import PERSON, PERSONS_HOME, STATE, machine_in, require_root
from tests.fakes.provider import fake_provider
from tests.fakes.whatsapp_web import require_node, whatsapp_web
from tests.whatsapp.gateways.builtin.test_builtin_daemon import gateway_of, offline_npm, scan


@pytest.fixture
def whatsapp():
    require_root()
    require_node()
    with whatsapp_web() as whatsapp:
        yield whatsapp


@pytest.fixture
async def machine(whatsapp, tmp_path):
    async with fake_provider(one_page) as provider, machine_in(tmp_path) as machine:
        assert "Next: sudo leadline init" in await machine.sudo("make -C /opt/clone service")
        assert "sudo systemctl enable --now leadline" in await machine.sudo(
            f"leadline init --provider-url {provider.url} --provider-key {provider.key} --gateway builtin "
            f"--admins +{ADMIN} --set WHATSAPP_WEB_URL={whatsapp.url} --set RATE_LIMIT_MESSAGE_DELAY_MS=0"
        )
        assert await machine.sudo("stat -c '%U %a' /etc/leadline/leadline.env") == "root 600\n"
        yield machine


async def use_as_root(machine, whatsapp):
    gateway = gateway_of(whatsapp.settings | {"STATE_DIRECTORY": f"{machine.root}{STATE}"})
    async with open_helpers() as helpers:
        helpers.start_soon(scan, whatsapp, gateway)
        assert "is linked" in await machine.sudo("leadline pair", **offline_npm("/opt/npm"))
    await machine.sudo("leadline order 'vets in 80302' --yes --out new/folder/vets.csv")
    await machine.sudo("leadline backup backups/first.dump")
    assert len((await machine.run_as(PERSON, "cat new/folder/vets.csv")).splitlines()) == 4
    assert await machine.run_as(PERSON, "head -c 5 backups/first.dump") == "PGDMP"
    assert await machine.sudo(f"find {PERSONS_HOME} ! -uid {PERSON} -o -type f -perm /077") == ""


async def order_in_chat(whatsapp, trade):
    await whatsapp.wait_connected()
    before = len(whatsapp.sent)
    await whatsapp.say(ADMIN, f"{trade} in 80302")
    await whatsapp.wait_sent(before + 1)
    await whatsapp.say(ADMIN, "START")
    while not (last := whatsapp.sent[-1]).file_bytes:
        await whatsapp.wait_sent(whatsapp.sent.index(last) + 2)
    assert len(rows_of(last.file_bytes)) == 3


async def assert_all_is_the_services(machine):
    assert await machine.sudo(f"find {STATE} -ignore_readdir_race ! -user leadline") == ""


async def test_root_goes_first(machine, whatsapp):
    await use_as_root(machine, whatsapp)
    await machine.sudo("echo STATUS | leadline chat")
    await machine.sudo(f"leadline backup {STATE}/kept/second.dump")
    assert "Saved the present" in await machine.sudo("leadline restore backups/first.dump --force")
    await assert_all_is_the_services(machine)
    async with machine.service():
        await order_in_chat(whatsapp, "dentists")
        assert "A daemon is running" in await machine.sudo("! leadline restore backups/first.dump --force")


async def test_the_service_goes_first_and_is_upgraded(machine, whatsapp):
    async with machine.service():
        await use_as_root(machine, whatsapp)
        migration = "/opt/clone/nursery_tasks/database/migrations/999_later.sql"
        await machine.sudo(f"echo 'CREATE TABLE leadline.later ()' >{migration}")
        assert "Next: sudo systemctl restart leadline" in await machine.sudo("make -C /opt/clone service")
    async with machine.service():
        await order_in_chat(whatsapp, "dentists")
        assert "up to date" in await machine.sudo("leadline migrate")
        assert "a lead, in the file written" in await machine.sudo("leadline why shell vets")
    await assert_all_is_the_services(machine)
