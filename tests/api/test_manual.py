"""The shell examples of docs/api.md, run from top to bottom against a daemon."""

import json
import os
import re
from pathlib import Path

import trio

from tests.fakes.process import LEADLINE, PATIENCE, clean_environment
from tests.fakes.provider import business

PAGE = Path(__file__).parents[2] / "docs/api.md"
ADDRESS = "http://127.0.0.1:9464/api/v1"
# Each call's status goes to a file of the example's own. Its answer gets a line to itself.
CURL = """curl() { command curl -sS -w '\\n%{stderr}%{http_code}\\n' "$@" 2>>$EXAMPLE.statuses; }"""


def missing_from(real, shown):
    """An example may leave fields out and have other values, but has no field that the answer lacks."""
    if isinstance(shown, dict):
        return [
            lacking
            for name in shown
            for lacking in (missing_from(real[name], shown[name]) if name in (real or {}) else [name])
        ]
    return missing_from(real[0], shown[0]) if isinstance(shown, list) and shown else []


async def test_the_examples_work(served, stage):
    stage.provider.answer = lambda params: [business(params["query"]), business("Far away", zip="10001")]
    examples = re.findall(r"```sh\n(.*?)```(?:\s*```json\n(.*?)```)?", PAGE.read_text(), re.DOTALL)
    addresses = set(re.findall(r"https?://[^\s\"']+", "".join(commands for commands, _ in examples)))
    assert addresses == {ADDRESS}
    steps = [f"EXAMPLE={at}\n{{\n{commands}}} >{at}.out" for at, (commands, _) in enumerate(examples)]
    environment = clean_environment(stage.environment(), stage.folder)
    environment["PATH"] = f"{Path(LEADLINE).parent}{os.pathsep}{environment['PATH']}"
    with trio.fail_after(2 * PATIENCE):
        script = "\n".join([CURL, *steps]).replace(ADDRESS, served)
        await trio.run_process(["bash", "-euo", "pipefail", "-c", script], env=environment, cwd=stage.folder)

    for at, (commands, shown) in enumerate(examples):
        printed, shown = (stage.folder / f"{at}.out").read_bytes().strip(), json.loads(shown or "{}")
        statuses = (stage.folder / f"{at}.statuses").read_text().split()
        if isinstance(shown.get("status"), int):
            assert (statuses, json.loads(printed)["code"]) == ([str(shown["status"])], shown["code"])
        else:
            assert {status[0] for status in statuses} == {"2"}, (commands, printed)
        if shown:
            assert missing_from(json.loads(printed.splitlines()[-1]), shown) == [], (commands, printed)
    assert len((stage.folder / "leads.jsonl").read_text().splitlines()) >= 3
