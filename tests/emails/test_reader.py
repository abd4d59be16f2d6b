"""The reader against loopback sites. Every name is looked up in the stand-in."""

import json
import shutil
import ssl
import subprocess

import pytest
import trio

from config.settings import Settings
from nursery_tasks.emails.client import MAX_BYTES, Limits
from nursery_tasks.emails.findings import Address, Blank
from nursery_tasks.emails.reader import Reader
from nursery_tasks.net import dialler
from tests.fakes.process import LEADLINE, clean_environment
from tests.fakes.sites import Answer, drip, drop, fake_sites, gzipped, hang, held, redirect, status

ACME = "acme.test"
INFO = "info@acme.test"
MENU = '<a href="/shop">Shop</a> <a href="/contact">Contact</a> '


@pytest.fixture
async def sites(logs):
    async with fake_sites() as sites:
        yield sites
    assert not [entry for entry in logs if entry["log_level"] == "error"]


def reader_of(sites, **limits):
    return Reader(Settings(emails_allow_hosts=sites.allow_hosts), Limits(**limits))


async def read(sites, pages, path="", **limits):
    url = sites.add(ACME, pages)
    return await reader_of(sites, **limits).read(url + path)


def raw(data):
    async def answer(stream):
        await stream.send_all(data)

    return answer


async def test_an_address_that_is_only_on_the_contact_page_is_found(sites):
    found = await read(sites, {"/": MENU, "/contact": gzipped(f"<p>{INFO}</p>")})
    assert found.addresses == (Address(INFO, "http://acme.test/contact", "text"),)
    assert (found.blank, found.contact_page) == (None, "http://acme.test/contact")
    assert (sites.targets(ACME), sites.connections) == (["/robots.txt", "/", "/contact"], 1)
    assert all(request.headers["user-agent"].startswith("Leadline/") for request in sites.requests)


async def test_image_names_tracker_keys_and_junk_are_not_addresses(sites):
    page = f"""<img src="logo@2x.png"><script>init("https://{"0f" * 16}@sentry.io/1")</script>
    noreply@acme.test user@example.com {INFO}"""
    assert [entry.address for entry in (await read(sites, page)).addresses] == [INFO]


@pytest.mark.parametrize(
    ("pages", "blank", "temporary"),
    [
        ({"/": "<p>Welcome</p>"}, Blank.NONE_PUBLISHED, False),
        ({"/": "<p>Site by pete@pixels.test"}, Blank.NONE_PUBLISHED, False),
        ({"/": Answer("%PDF", headers={"Content-Type": "application/pdf"})}, Blank.NONE_PUBLISHED, False),
        ({"/": MENU, "/contact": "<form><textarea></textarea></form>"}, Blank.FORM_ONLY, False),
        ({"/": '<div id="root"></div><script src="app.js"></script>'}, Blank.NEEDS_BROWSER, False),
        ({"/": MENU + "<script>write(box() + '@' + 'acme.test')</script>"}, Blank.NEEDS_BROWSER, False),
        ({"/": status(403)}, Blank.BLOCKED, False),
        ({"/": status(429)}, Blank.BLOCKED, True),
        ({"/": status(503, cf_mitigated="challenge")}, Blank.BLOCKED, False),
        ({"/": status(503, "<title>Just a moment...</title>")}, Blank.BLOCKED, False),
        ({"/": "<title>Just a moment...</title>"}, Blank.BLOCKED, False),
        ({"/": status(503)}, Blank.UNREACHABLE, True),
        ({"/": MENU, "/contact": status(500)}, Blank.UNREACHABLE, True),
        ({"/": drop}, Blank.UNREACHABLE, True),
        ({"/": raw(b"SSH-2.0\r\n\r\n")}, Blank.UNREACHABLE, True),
        ({"/": raw(b"HTTP/1.1 200 OK\r\n" + b"a: b\r\n" * 50_000)}, Blank.UNREACHABLE, True),
        ({"/": Answer("plain", headers={"Content-Encoding": "gzip"})}, Blank.UNREACHABLE, False),
        ({"/": status(404)}, Blank.UNREACHABLE, False),
        ({"/": redirect("/")}, Blank.UNREACHABLE, False),
        ({"/": redirect("file:///etc/passwd")}, Blank.NOT_PUBLIC, False),
        ({"/": redirect("https://facebook.com/acme")}, Blank.SOCIAL_ONLY, False),
        ({"/": INFO, "/robots.txt": "User-agent: *\nDisallow: /"}, Blank.ROBOTS, False),
        ({"/": INFO, "/robots.txt": status(500)}, Blank.ROBOTS, True),
        ({"/": INFO, "/robots.txt": drop}, Blank.UNREACHABLE, True),
    ],
)
async def test_every_blank_has_its_reason(sites, pages, blank, temporary):
    found = await read(sites, pages)
    assert (found.best, found.blank, found.temporary) == (None, blank, temporary)
    assert set(sites.look_ups) == {ACME}


@pytest.mark.parametrize(
    ("url", "blank"),
    [
        (" ", Blank.NO_WEBSITE),
        ("https://www.instagram.com/acme/", Blank.SOCIAL_ONLY),
        ("booking.com/hotel/acme", Blank.SOCIAL_ONLY),
        ("javascript:alert(1)", Blank.NOT_PUBLIC),
        (INFO, Blank.NOT_PUBLIC),
        ("http://acme.test:5432/", Blank.NOT_PUBLIC),
    ],
)
async def test_some_listings_need_no_request(sites, url, blank):
    assert ((await reader_of(sites).read(url)).blank, sites.look_ups) == (blank, [])


@pytest.mark.parametrize(
    "pages",
    [
        {"/": "Welcome", "/contact": INFO},
        {"/": '<meta http-equiv="refresh" content="0; url=/en/">', "/en/": INFO},
        {"/": '<frameset><frame src="main.htm">', "/main.htm": INFO},
        {"/": '<base href="/de/"><a href="k">Kontakt</a>', "/de/k": INFO},
        {"/": '<a href="/about">About</a>', "/about": '<a href="/c">Contact</a>', "/c": INFO},
        {"/": '<frameset><frame src="m"><frame src="b">', "/m": MENU, "/b": "Hi", "/contact": INFO},
        {"/": '<p>Welcome<iframe src="/card.html"></iframe>', "/card.html": INFO},
        {"/": '<a href="/1">Français</a>', "/1": '<a href="/2">Nous joindre</a>', "/2": INFO},
        {"/": '<a href="/5"><img src="b.gif" alt="Contact Us"></a>', "/5": INFO},
        {"/": '<a href="/blog">Blog</a><a href="/rates">Rates</a>', "/blog": "a@gmail.com", "/rates": INFO},
        {"/": MENU + '<a href="/x/y/z">Refund policy</a>', "/contact": "Call us", "/x/y/z": INFO},
        {
            "/": '<div id="root"></div><script src="/app.js"></script>',
            "/app.js": Answer(f'h("</script>","{INFO}")', headers={"Content-Type": "application/javascript"}),
        },
        {"/": "<b>a</b> " * 100_000 + INFO},
        {"/": Answer(MENU, close=True), "/contact": INFO},
        {"/": raw(b"HTTP/1.0 200 OK\n\n" + INFO.encode())},
        {"/": raw(b"HTTP/1.1 302 x\nLocation: /a\nLocation: /a\n\n"), "/a": INFO},
        {"/": redirect("/é"), "/%C3%A9": INFO},
        {
            "/": MENU + '<a href="/team">x</a>',
            "/contact": status(200, "%PDF", Content_Type="a/b"),
            "/team": INFO,
        },
        {"/": INFO, "/robots.txt": status(403)},
        {"/": INFO, "/robots.txt": redirect("/robots.txt")},
        {"/contact": INFO, "/robots.txt": "User-agent: *\nDisallow: /\nAllow: /contact"},
        {"/": gzipped(f"<p>{INFO}</p>" + " " * 10 * MAX_BYTES + "late@acme.test")},
        {"/": f"<p>{INFO}</p>" + " " * MAX_BYTES + "late@acme.test"},
    ],
)
async def test_awkward_sites(sites, pages):
    assert [entry.address for entry in (await read(sites, pages)).addresses] == [INFO]


@pytest.mark.parametrize(
    ("encoding", "header", "meta"),
    [
        *((name, name, "") for name in ["utf-8", "utf-16", "cp1252", "iso-8859-15"]),
        *(("cp1252", name, "") for name in ["punycode", "hex", "unicode_escape", "nonsense"]),
        *((name, "", "") for name in ["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        ("mac_roman", "", "macintosh"),
    ],
)
async def test_a_page_is_read_in_its_encoding(sites, encoding, header, meta):
    body = f'<meta charset="{meta}"><p>Écrivez à josé@acme.test</p>'.encode(encoding)
    found = await read(sites, {"/": status(200, body, Content_Type=f"text/html; charset={header}")})
    assert found.best.address == "josé@acme.test"


async def test_a_listed_page_that_is_gone_leads_to_the_front_page(sites):
    assert (await read(sites, INFO, "old-offer")).best.address == INFO


async def test_a_branch_s_address_comes_before_the_chain_s(sites):
    found = await read(sites, {"/shops/leeds": MENU + "leeds@acme.test", "/contact": INFO}, "shops/leeds")
    assert [entry.address for entry in found.addresses] == ["leeds@acme.test", INFO]


async def test_other_branches_addresses_are_left_out(sites):
    everyone = f"york@acme.test leeds@acme.test {INFO}"
    found = await read(sites, {"/shops/leeds": MENU, "/contact": everyone}, "shops/leeds")
    assert [entry.address for entry in found.addresses] == ["leeds@acme.test", INFO]


async def test_a_subdomain_leads_to_its_main_site(sites):
    main = sites.add("www.acme.test", {"/contact": INFO})
    url = sites.add("shops.acme.test", f'<a href="{main}contact">Contact</a>')
    assert (await reader_of(sites).read(url)).best.address == INFO


@pytest.mark.parametrize(("address", "more"), [(INFO, []), ("jobs@acme.test", ["/about"])])
async def test_an_about_page_is_read_only_while_there_is_no_good_address(sites, address, more):
    await read(sites, {"/": '<a href="/contact">x</a><a href="/about">x</a>', "/contact": address})
    assert sites.targets(ACME) == ["/robots.txt", "/", "/contact", *more]


async def test_five_pages_at_most_and_none_on_another_site(sites):
    other = sites.add("other.test", "")
    paths = "privacy about team impressum contact".split()
    menu = f'<a href="{other}contact">Contact</a>' + "".join(f'<a href="/{path}">x</a>' for path in paths)
    await read(sites, {"/": menu, "/team": redirect(other)})
    assert sites.targets(ACME) == ["/robots.txt", "/", "/contact", "/impressum", "/team", "/about"]
    assert sites.targets("other.test") == []


async def test_robots_are_obeyed_after_a_redirect_and_kept(sites):
    rules = {"/robots.txt": redirect("/rules"), "/rules": "User-agent: leadline\nDisallow: /", "/": INFO}
    url = sites.add(ACME, {"/": redirect(sites.add("new.test", rules))})
    reader = reader_of(sites)
    assert [(await reader.read(url)).blank for _ in range(2)] == [Blank.ROBOTS] * 2
    assert sites.targets("new.test") == ["/robots.txt", "/rules"]


async def test_the_guard_refuses_our_own_server_under_any_name(sites):
    sites.add(ACME, INFO)
    reader = Reader(Settings())
    for url in ACME, f"http://127.0.0.1:{sites.port}/", f"http://2130706433:{sites.port}/":
        assert (await reader.read(url)).blank is Blank.NOT_PUBLIC
    assert sites.connections == 0


@pytest.mark.parametrize("path", ["/", "/robots.txt"])
async def test_the_guard_holds_after_a_redirect(sites, path):
    url = sites.add(ACME, {path: redirect(sites.add("inside.test", INFO))})
    found = await Reader(Settings(emails_allow_hosts=(ACME,))).read(url)
    assert (found.blank, sites.targets("inside.test")) == (Blank.NOT_PUBLIC, [])


async def test_a_name_is_looked_up_once_for_a_connection_and_no_proxy_is_used(sites, monkeypatch):
    proxy = await sites.add_on_port("proxy@acme.test")
    for name in "http_proxy", "HTTP_PROXY", "ALL_PROXY":
        monkeypatch.setenv(name, proxy)
    assert (await read(sites, INFO)).best.address == INFO
    assert (sites.look_ups, sites.connections) == ([ACME], 1)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
async def test_https_checks_the_certificate_and_falls_back_to_http(tmp_path, monkeypatch):
    command = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert
    -subj /CN={ACME} -addext subjectAltName=DNS:{ACME}"""
    await trio.run_process(command.split(), cwd=tmp_path, stderr=subprocess.DEVNULL)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setattr(
        dialler, "shared_ssl_context", lambda: ssl.create_default_context(cafile=tmp_path / "cert")
    )
    async with fake_sites(tls=tls) as sites:
        sites.add(ACME, INFO)
        assert (await reader_of(sites).read(ACME)).best.page == "https://acme.test/"
        assert (await reader_of(sites).read(f"https://www.{ACME}")).best.page == "http://www.acme.test/"
        # The same address, and a connection that is open, but a certificate for another name.
        sites.add(ACME, {"/": redirect("https://other.test/")})
        sites.add("other.test", {"/": INFO})
        found = await reader_of(sites).read(ACME)
        assert (found.detail, sites.targets("other.test")) == ("The certificate is not valid", [])


async def test_no_cookie_or_login_is_sent(sites):
    sites.add(ACME, {"/": Answer(MENU, headers={"Set-Cookie": "id=1"}), "/contact": INFO})
    assert (await reader_of(sites).read("http://me:secret@acme.test/")).best.address == INFO
    assert {name for request in sites.requests for name in request.headers} == {
        *("host", "user-agent", "accept", "accept-encoding")
    }


async def test_a_failure_quotes_neither_the_url_nor_the_server(sites):
    found = await read(sites, {"/": raw(b"secret\r\n\r\n")}, "?key=secret")
    assert found.detail == "The reply is broken"


async def test_a_name_s_next_address_is_tried_when_one_refuses(sites, monkeypatch):
    url, look_up = sites.add(ACME, INFO), sites.getaddrinfo
    with trio.socket.socket() as closed:
        await closed.bind(("127.0.0.1", 0))
        entries = [(0, 0, 0, "", closed.getsockname())]

        async def answer(*_):
            return entries

        monkeypatch.setattr(sites, "getaddrinfo", answer)
        assert (await reader_of(sites).read(url)).detail == "Cannot connect: refused"
        entries += await look_up(ACME.encode(), 80)
        assert (await reader_of(sites).read(url)).best.address == INFO


async def test_a_head_that_drips_ends_at_the_request_s_deadline(sites):
    async def endless_head(stream):
        await stream.send_all(b"HTTP/1.1 200 OK\r\nA: ")
        while True:
            await trio.sleep(0.05)
            await stream.send_all(b"a")

    assert (await read(sites, {"/": endless_head}, request=0.5)).detail == "Timed out"


async def test_a_site_that_drips_times_out_and_holds_up_no_other(sites):
    slow = sites.add("slow.test", drip("<p>cut@slow.te"))
    quick = sites.add(ACME, INFO)
    reader, results = reader_of(sites, request=2), []

    async def one(url):
        results.append(await reader.read(url))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(one, slow)
        await sites.wait_requested("slow.test", "/")
        await one(quick)
    assert [(found.blank, found.temporary) for found in results] == [(None, False), (Blank.UNREACHABLE, True)]


async def test_what_was_found_is_kept_when_time_runs_out(sites):
    found = await read(sites, {"/": MENU + INFO, "/contact": hang}, site=1)
    assert (found.best.address, found.contact_page) == (INFO, "http://acme.test/contact")


async def test_one_request_at_a_time_at_a_host_even_when_two_forward_to_each_other(sites):
    sites.latency = 0.002
    sites.add(ACME, {"/": INFO, "/go": redirect("http://other.test/")})
    sites.add("other.test", {"/": INFO, "/go": redirect("http://www.acme.test/")})
    reader, results = reader_of(sites), []

    async def one(url):
        results.append((await reader.read(url)).best.address)

    async with trio.open_nursery() as nursery:
        for url in ["http://acme.test/go", "http://www.acme.test/", "http://other.test/go"] * 20:
            nursery.start_soon(one, url)
    assert (results, max(sites.most_at_once.values())) == ([INFO] * 60, 1)
    assert sites.targets("other.test").count("/robots.txt") == 1


async def test_a_busy_host_gives_a_temporary_blank_and_a_cancelled_read_frees_it(sites):
    url = sites.add(ACME, {"/": INFO, "/slow": hang})
    reader = reader_of(sites, waiting=0.1)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(reader.read, url + "slow")
        await sites.wait_requested(ACME, "/slow")
        found = await reader.read(url)
        assert (found.blank, found.temporary) == (Blank.NOT_READ, True)
        nursery.cancel_scope.cancel()
    assert (await reader.read(url)).best.address == INFO


async def test_closing_ends_the_reads_under_way_with_what_they_have(sites):
    url = sites.add(ACME, {"/": MENU + INFO, "/contact": held(trio.Event(), "")})
    reader = reader_of(sites)

    async def close():
        await sites.wait_requested(ACME, "/contact")
        await reader.aclose()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(close)
        assert (await reader.read(url)).best.address == INFO


async def test_the_command_needs_no_database_or_key(sites, tmp_path):
    url = await sites.add_on_port({"/": MENU, "/contact": f"Mail: {INFO}"})

    async def run(*arguments, **settings):
        environment = clean_environment(settings, tmp_path)
        command = [LEADLINE, "emails", url, *arguments]
        done = await trio.run_process(
            command, env=environment, cwd=tmp_path, capture_stdout=True, check=False
        )
        return done.returncode, done.stdout.decode()

    code, text = await run("--json", EMAILS_ALLOW_HOSTS="127.0.0.1")
    assert (code, json.loads(text)["best"], json.loads(text)["addresses"][0]["page"]) == (
        0,
        INFO,
        url + "contact",
    )
    code, text = await run()
    assert (code, text.startswith("No address"), "EMAILS_ALLOW_HOSTS" in text) == (1, True, True)
