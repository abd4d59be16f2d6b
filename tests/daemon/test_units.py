import re
import shutil
import subprocess
from pathlib import Path

import pytest

from config.settings import Settings
from daemon import tree
from daemon.cli.running import EXIT_BAD_SETTINGS
from tests.fakes.process import LEADLINE

UNITS = sorted((Path(__file__).parents[2] / "systemd").glob("*.service"))
STOPPING_POSTGRES_SECONDS = 45


@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
def test_the_unit_outwaits_the_drain_and_gives_up_on_wrong_settings(unit):
    values = dict(re.findall(r"^(\w+)=(.*)", unit.read_text(), re.MULTILINE))
    drain = Settings().drain_seconds + tree.HAND_BACK_SECONDS + tree.FLUSH_SECONDS + tree.CLOSE_SECONDS
    assert int(values["TimeoutStopSec"]) > drain + STOPPING_POSTGRES_SECONDS
    assert int(values["RestartPreventExitStatus"]) == EXIT_BAD_SETTINGS
    assert (values["Type"], values["KillMode"]) == ("notify", "mixed")


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
@pytest.mark.parametrize("unit", UNITS, ids=lambda unit: unit.name)
@pytest.mark.parametrize(
    "check", [("verify", "--recursive-errors=no"), ("security", "--offline=yes", "--threshold=20")]
)
def test_systemd_accepts_the_unit(unit, check, tmp_path):
    (copy := tmp_path / unit.name).write_text(
        unit.read_text().replace("/opt/leadline/bin/leadline", LEADLINE)
    )
    done = subprocess.run(["systemd-analyze", *check, copy], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "leadline" not in done.stderr
