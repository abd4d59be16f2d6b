import pytest

from tests.fakes.api import ApiCallers


@pytest.fixture
async def api(stage):
    """With the clients acme and other, who both have 80302. For other settings, make an ``ApiCallers``."""
    await stage.add_client("acme")
    await stage.add_client("other")
    return ApiCallers(stage)


@pytest.fixture
async def served(api, stage, logs):
    """The API's address in a running tree whose client acme has a few leads."""
    await stage.add_queries("opticians", tag="acme")
    async with stage.tree(HTTP_LISTEN="127.0.0.1:0", HTTP_REQUESTS_PER_MINUTE=10**6):
        await stage.wait_completed(1)
        (port,) = (entry["port"] for entry in logs if entry["event"] == "Listening for HTTP.")
        yield f"http://127.0.0.1:{port}/api/v1"
