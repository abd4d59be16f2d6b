import pytest

from config.gateways import GATEWAYS
from config.load import load_settings
from nursery_tasks.whatsapp.gateway import Gateway
from nursery_tasks.whatsapp.gateways import CLASSES, open_gateways


def test_every_kind_of_gateway_has_a_class():
    assert {*CLASSES, "none"} == set(GATEWAYS)


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_can_do_what_its_settings_promise(name, tmp_path):
    kind = GATEWAYS[name]
    given = dict.fromkeys(kind.required, "1") | {"WHATSAPP_URL": "http://localhost:1"}
    given |= {"WHATSAPP_GATEWAY": name, "STATE_DIRECTORY": str(tmp_path)}
    [gateway] = open_gateways(load_settings(given, None, searching=False).settings).values()
    assert (type(gateway).pair is not Gateway.pair, bool(gateway.webhook)) == (kind.pairs, kind.webhook)
