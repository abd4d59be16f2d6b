import pytest

from tests.fakes.browser import open_chromium
from tests.fakes.console import Operator, open_tab


@pytest.fixture(scope="session")
def chromium():
    with open_chromium() as chromium:
        yield chromium


@pytest.fixture
async def console(stage):
    """Signed in, over plain HTTP. For other settings, make an ``Operator``."""
    return await Operator(stage).sign_in()


@pytest.fixture
async def tab(chromium, console):
    """Signed in, in Chromium. Its last page gets ``check_page``; call that for the others."""
    async with open_tab(chromium, console.app, console.database) as tab:
        yield tab
