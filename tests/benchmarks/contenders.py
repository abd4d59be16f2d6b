"""The workers that the bulk benchmark compares.

A contender reads Leadline's settings from its environment, logs "finished in" once for each query that
it has stored, and ends cleanly on SIGTERM.
"""

import filecmp
import shutil
import sys
from pathlib import Path

import trio
from attrs import frozen

from tests.benchmarks.bench import ROOT, CannotMeasure
from tests.fakes.process import LEADLINE

_DOCUMENTED = Path(__file__).with_name("documented")
_INSTALLED = ROOT / ".tools" / "documented-worker"
_PEER = Path(__file__).with_name("peer")
_PEER_ENVIRONMENT = ROOT / ".tools" / "pgqueuer"
_CLAIM_INDEX = """
    CREATE INDEX ON client_queries ((status <> 'auto_queued'), id)
    WHERE status IN ('auto_queued', 'auto_error');
"""


@frozen
class Contender:
    name: str
    command: list
    template: str = "template0"
    schema: str = ""  # SQL to run on a copy of the template
    prepare: list | None = None  # a command to run once the queries are loaded


async def contenders():
    """Leadline comes first."""
    worker, peer = await _install_documented_worker(), await _install_peer()
    schema = (_DOCUMENTED / "schema.sql").read_text()
    return [
        Contender("Leadline", [LEADLINE, "run"], template="migrated"),
        Contender("Documented design", worker, schema=schema),
        Contender("Documented design + claim index", worker, schema=schema + _CLAIM_INDEX),
        Contender("pgqueuer + aiohttp", peer, schema=schema, prepare=[*peer, "enqueue"]),
    ]


async def _install_peer():
    uv, python = ROOT / ".tools/bin/uv", _PEER_ENVIRONMENT / "bin/python"
    for command in (
        [ROOT / ".ci/fetch-uv"],
        [uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, _PEER_ENVIRONMENT],
        [uv, "pip", "install", "--quiet", "--python", python, "-r", _PEER / "requirements.txt"],
    ):
        if (await trio.run_process(command, cwd=ROOT, check=False)).returncode:
            raise CannotMeasure("pgqueuer could not be installed.")
    return [python, _PEER / "worker.py"]


async def _install_documented_worker():
    node, npm = shutil.which("node"), shutil.which("npm")
    if not node or not npm:
        raise CannotMeasure("The worker that Leadline is compared with needs Node 18 or later, and npm.")
    _INSTALLED.mkdir(parents=True, exist_ok=True)
    wanted, installed = _DOCUMENTED / "package.json", _INSTALLED / "installed.json"
    if not (installed.exists() and filecmp.cmp(wanted, installed)):
        print(f"Installing the Node worker's packages in {_INSTALLED.relative_to(ROOT)}", flush=True)
        shutil.copy(wanted, _INSTALLED)
        flags = "--no-package-lock --omit-lockfile-registry-resolved --ignore-scripts --no-audit --no-fund"
        done = await trio.run_process(
            [npm, "install", *flags.split()], cwd=_INSTALLED, capture_stdout=True, check=False
        )
        if done.returncode:
            raise CannotMeasure("npm could not install the Node worker's packages.")
        shutil.copy(wanted, installed)
    return [node, shutil.copy(_DOCUMENTED / "worker.mjs", _INSTALLED)]
