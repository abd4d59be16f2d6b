import pytest

from tests.fakes.whatsapp_web import require_node, whatsapp_web


@pytest.fixture
def whatsapp():
    require_node()
    with whatsapp_web() as server:
        yield server


@pytest.fixture
async def bot(stage, whatsapp):
    """The stage, with the built-in gateway where WAHA would be."""
    environment = stage.environment
    quick = {"RATE_LIMIT_MESSAGE_DELAY_MS": 0, "RATE_LIMIT_INITIAL_BACKOFF_MS": 20, "ACCESS": "open"}
    stage.environment = lambda **given: {
        name: value
        for name, value in environment(**whatsapp.settings | quick | given).items()
        if name not in ("WHATSAPP_URL", "WHATSAPP_API_KEY")
    }
    stage.waha, whatsapp.key = whatsapp, ""
    return stage
