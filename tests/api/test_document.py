"""The API does what openapi.json says, whatever is sent."""

import sys
from pathlib import Path

import pytest
import trio

from daemon.web.api.routes import OPERATIONS
from nursery_tasks.database.controls import set_control
from tests.fakes.process import PATIENCE, clean_environment

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
CONFIG = Path(__file__).with_name("schemathesis.toml")


@pytest.mark.slow
async def test_schemathesis_finds_nothing(served, api, stage):
    await set_control(stage.database, "workers", 0)  # It queues thousands of searches.
    header = f"Authorization: Bearer {await api.key()}"
    command = [SCHEMATHESIS, "--config-file", CONFIG, "run", f"{served}/openapi.json", "--header", header]
    with trio.fail_after(3.5 * PATIENCE):
        done = await trio.run_process(
            command,
            env=clean_environment({}, stage.folder),
            cwd=stage.folder,
            capture_stdout=True,
            check=False,
        )
    report = done.stdout.decode()
    (stage.folder / "report.txt").write_text(report)
    assert done.returncode == 0, report
    assert f"Tested: {len(OPERATIONS)}" in report
