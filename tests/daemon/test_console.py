from tests.fakes.console import Operator


async def test_a_link_is_printed_listed_and_revoked(leadline, stage, monkeypatch):
    assert "Set HTTP_LISTEN" in await leadline("console", code=65)
    monkeypatch.setenv("HTTP_LISTEN", "127.0.0.1:9464")
    address, secret = (await leadline("console", "--json"))["url"].split("#")
    assert address == "http://127.0.0.1:9464/console/sign-in"
    assert (await leadline("console")).startswith(address)
    operator = Operator(stage)
    assert (await operator.http.post("/console/sign-in", data={"secret": secret})).status_code == 200

    unused, used = (await leadline("console", "--list")).splitlines()
    assert ("an unused link" in unused, "signed in" in used) == (True, True)
    assert await leadline("console", "--revoke", 1, "--json") == {"revoked": [1]}
    assert (await operator.get("/")).status == 401
    assert "no session 1" in await leadline("console", "--revoke", 1, code=65)
    assert "or the word all" in await leadline("console", "--revoke", "", code=65)
    assert await leadline("console", "--revoke", "all", "--json") == {"revoked": [2]}
