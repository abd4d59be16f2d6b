import pytest

from tests.fakes.api import ApiCallers


@pytest.fixture
async def api(stage):
    """With the clients acme and other, who both have 80302. For other settings, make an ``ApiCallers``."""
    await stage.add_client("acme")
    await stage.add_client("other")
    return ApiCallers(stage)
