"""Whatever a program could use of the release is still there."""

import pytest

from tests.upgrade import observe, world

INTERFACE = {part: set(names) for part, names in world.captured("interface").items()}


@pytest.fixture
async def stage(postgres, empty_url, tmp_path):
    world.load_database(postgres, empty_url)
    world.make_recent(postgres, empty_url)
    async with world.open_stage(empty_url, tmp_path) as stage:
        yield stage


@pytest.mark.slow
async def test_the_releases_interface_is_a_subset_of_todays(stage, postgres):
    commands = ["", *(line for line in INTERFACE["commands"] if not line.split()[-1].startswith("-"))]
    today = {
        "commands": await observe.commands_and_flags(stage, commands),
        "settings": await observe.settings_read(stage, INTERFACE["settings"]),
        "python": await observe.python_names(stage),
        **await observe.running_interface(stage),
        "sql": observe.sql_names(postgres, stage.database.url),
    }
    assert all(INTERFACE.values())
    assert [(part, name) for part, names in INTERFACE.items() for name in sorted(names - today[part])] == []
