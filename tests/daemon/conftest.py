"""The commands, run in a thread of this process: starting Python for each would only cost time."""

import json
from functools import partial

import pytest
import trio
from typer.testing import CliRunner

from daemon.cli import app, running


@pytest.fixture
def leadline(stage, monkeypatch):
    monkeypatch.setattr(running, "configure_logging", lambda *_: None)
    monkeypatch.delenv("DATABASE_URL", raising=False)
    settings = stage.folder / "settings.env"
    settings.write_text(f"DATABASE_URL={stage.database.url}\n")

    async def run(*words, code=0, typed=None):
        words = [*map(str, words), "--env-file", str(settings)]
        result = await trio.to_thread.run_sync(
            partial(CliRunner().invoke, app, words, input=typed, catch_exceptions=False)
        )
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in words else result.output

    return run
