"""Who gets in, and what a browser is told."""

import hashlib
import re

import httpx
import pytest

from daemon.web.console.rendering import STATIC
from daemon.web.console.routes import ROUTES
from nursery_tasks.clients import console_sessions
from nursery_tasks.clients.console_sessions import console_origin, create_link, list_sessions
from nursery_tasks.database.controls import read_controls
from nursery_tasks.database.pruning import prune
from tests.fakes.browser import expect
from tests.fakes.console import Operator, Shown
from tests.fakes.harness import ADMIN, settings_of

EXPIRE = "UPDATE leadline.console_sessions SET expires_at = now()"


async def use(operator, url, **headers):
    secret = url.partition("#")[2]
    return await operator.http.post(
        "/console/sign-in", data={"secret": secret}, headers=headers, follow_redirects=False
    )


async def test_signing_out_and_in_again_in_a_browser(tab, database):
    await tab.check_page("overview-empty")
    await tab.press_button("Sign out")
    await expect(tab.get_by_text("ADMIN CONSOLE")).to_be_visible()
    await tab.visit("/")
    await expect(tab.get_by_role("heading", level=1)).to_have_text("Sign in")
    link = await create_link(database, tab.origin, "a test")
    await tab.goto(link.url)
    await expect(tab.get_by_role("button")).to_be_focused()
    assert "#" not in tab.url
    await tab.keyboard.press("Enter")
    await expect(tab.get_by_role("heading", level=1)).to_have_text("Overview")
    await tab.goto(link.url)
    await tab.press_button("Open the console")
    await expect(tab.get_by_role("alert")).to_contain_text("used already")
    await tab.check_page("sign-in")


async def test_a_live_page_says_when_it_is_stale_and_leaves_when_revoked(tab, console):
    await tab.clock.install()
    await tab.reload()
    database, console.database = console.database, None
    await tab.clock.run_for(5000)
    await expect(tab.get_by_role("alert")).to_contain_text("out of date")
    await console_sessions.revoke_sessions(database, None)
    console.database = database
    await tab.clock.run_for(5000)
    await expect(tab.get_by_role("heading", level=1)).to_have_text("Sign in")


async def test_no_route_answers_a_stranger(stage):
    stranger = Operator(stage)
    for route in ROUTES:
        response = await stranger.http.request(route.method, "/console" + re.sub("{.*?}", "1", route.path))
        assert (response.status_code, Shown(response).texts("//h1")) == (401, ["Sign in"]), route.path


async def test_a_link_is_no_cookie_and_a_cookie_no_link(stage):
    operator, link = Operator(stage), await create_link(stage.database, "", "a test")
    secret = link.url.partition("#")[2]
    assert (await operator.http.get("/console/", headers={"Cookie": f"leadline={secret}"})).status_code == 401
    flags = (await use(operator, link.url)).headers["set-cookie"]
    assert re.fullmatch(r"leadline=\w{64}; HttpOnly; Max-Age=43200; Path=/console; SameSite=lax", flags)
    cookie = operator.http.cookies["leadline"]
    assert (await use(Operator(stage), f"#{cookie}")).status_code == 401
    stored = await stage.database.fetchval("SELECT one::text FROM leadline.console_sessions AS one")
    assert secret not in stored and cookie not in stored


async def test_links_and_sessions_expire_and_are_bounded(console, stage):
    links = [await create_link(stage.database, "", "a test") for _ in range(25)]
    assert len(await list_sessions(stage.database)) == 1 + console_sessions.MAX_UNUSED_LINKS
    await stage.database.execute(EXPIRE)
    assert (await console.get("/")).status == (await use(console, links[-1].url)).status_code == 401
    await prune(stage.database)
    assert await stage.database.fetchval("SELECT count(*) FROM leadline.console_sessions") == 0


async def test_only_a_form_from_the_console_is_obeyed(console):
    del console.http.headers["Origin"]
    for headers, obeyed in [
        ({}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://127.0.0.1:8000"}, False),
        ({"Origin": "http://elsewhere.example"}, False),
        ({"Origin": "http://127.0.0.1", "Sec-Fetch-Site": "same-site"}, False),
        ({"Sec-Fetch-Site": "cross-site"}, False),
        ({"Sec-Fetch-Site": "same-origin"}, True),
    ]:
        status = (await console.http.post("/console/pause", headers=headers)).status_code
        paused = (await read_controls(console.database, console.settings)).paused
        assert (status, paused) == (200 if obeyed else 403, obeyed), headers
    assert (await console.get("/resume")).status == 404


async def test_only_our_names_are_answered(stage):
    operator = Operator(stage, CONSOLE_URL="https://Leads.example.com/console/")
    for hosts, status in [
        (["localhost:9464", "[::1]:9464", "192.0.2.7", "leads.example.com"], 200),
        (["elsewhere.example", "127.0.0.1.elsewhere.example", "localhost.example", "[", ""], 400),
    ]:
        for host in hosts:
            assert (await operator.http.get("/console/sign-in", headers={"Host": host})).status_code == status
    link = await create_link(stage.database, console_origin(operator.settings), "a test")
    assert link.url.startswith("https://Leads.example.com/console/sign-in#")
    response = await use(operator, link.url, Host="leads.example.com", Origin="https://leads.example.com")
    assert response.headers["set-cookie"].endswith("; Secure")


async def test_every_answer_has_the_policy(console):
    for path in ("/", "/sign-in", "/nowhere", "/static/console.js"):
        headers = (await console.get(path)).response.headers
        assert headers["content-security-policy"].startswith("default-src 'none'")
        assert "unsafe" not in headers["content-security-policy"]
        assert (headers["cache-control"] == "no-store") != ("static" in path)


@pytest.mark.parametrize(
    ("listen", "origin"), [("0.0.0.0:80", "http://127.0.0.1:80"), ("[::]:9464", "http://[::1]:9464")]
)
def test_a_link_names_an_address_that_can_be_opened(listen, origin):
    assert console_origin(settings_of(HTTP_LISTEN=listen)) == origin


async def test_an_admin_gets_a_link_to_the_running_daemon_by_chat(chat, logs):
    async with chat.tree(HTTP_LISTEN="127.0.0.1:0"):
        (port,) = (entry["port"] for entry in logs if entry["event"] == "Listening for HTTP.")
        secret = re.search(r"/console/sign-in#(\w+)", await chat.ask(ADMIN, "admin console"))[1]
        assert "#" not in await chat.ask("15555550101", "ADMIN CONSOLE")
        origin = f"http://127.0.0.1:{port}"
        async with httpx.AsyncClient(base_url=origin, headers={"Origin": origin}, trust_env=False) as http:
            await http.post("/console/sign-in", data={"secret": secret})
            assert Shown(await http.get("/console")).texts("//h1") == ["Overview"]
            assert await chat.ask(ADMIN, "ADMIN CONSOLE revoke") == "Console sessions ended: 1."
            assert (await http.get("/console/")).status_code == 401
        await chat.wait_for("SELECT count(*) = 0 FROM leadline.outbox WHERE strpos(text, $1) > 0", secret)
    assert secret not in str(logs)


def test_vendored_files_are_unchanged_and_have_their_licences():
    vendor = STATIC / "vendor"
    listed = dict(line.split()[::-1] for line in (vendor / "SHA256SUMS").read_text().splitlines())
    assert listed == {
        f"./{file.relative_to(vendor)}": hashlib.sha256(file.read_bytes()).hexdigest()
        for file in vendor.glob("*/**/*")
        if file.is_file()
    }
    assert all((folder / "LICENSE").exists() for folder in vendor.glob("*/"))
