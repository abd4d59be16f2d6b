"""What a program outside Leadline can see. The same code looks at the release and at today's source."""

import csv
import json
import re
from pathlib import Path

import httpx
import openpyxl
import trio
from prometheus_client.parser import text_string_to_metric_families

from tests.fakes import process
from tests.fakes.overture import feature, sequence
from tests.fakes.sites import fake_sites
from tests.upgrade.world import CLIENT, HAS_MORE, NO_CLIENT, OF_CLIENT, SETTINGS

ALL_COLUMNS = (
    "name,category,phone,email,website,address,city,postcode,rating,reviews,map,note,"
    "other_emails,email_page,email_note,social"
)
JSON_COMMANDS = [
    "status",
    "doctor",
    "usage --from 2020-01-01",
    f"why {CLIENT} dentists",
    f"send +{NO_CLIENT} hello",
    "emails SITE",
    "order 'dentists in 80302' --dry-run",
    "order 'tutors in 80302' --yes --out order.xlsx",
    "order 'tutors in 80302' --yes --all --out order.csv",
    "order 'tutors in 80302' --yes --all --out order.json",
    f"order 'tutors in 80302' --yes --all --out columns.csv --columns {ALL_COLUMNS}",
    f"order 'tutors in 80302' --yes --all --out columns.json --columns {ALL_COLUMNS}",
    *(f"export --client {CLIENT} --out export.{format}" for format in ("xlsx", "csv", "json")),
    "admin pause",
    "clients add zenith 80303",
    "clients add zenith nowhere --country US",
    "clients import clients.txt",
    "clients list",
    f"clients show {CLIENT}",
    "clients website-scope",
    "queries add 'tilers in Boulder' --client zenith --region US",
    "queries import queries.txt --client zenith --region US",
    "queries status",
    "queries failed",
    f"queries retry --client {CLIENT}",
    "queries cancel --all",
    "suppress import known.txt --client zenith",
    "suppress list",
    "suppress show 1",
    "suppress remove 1",
    "forget dentists-0.example --yes",
    "forget --list",
    "forget dentists-0.example --undo",
    "places import places.geojsonseq",
    "places status",
    "places categories",
    "places clear --yes",
]
_INPUTS = {
    "clients.txt": b"client,postcodes\nzenith,80304\n",
    "queries.txt": b"query\nglaziers in Boulder\n",
    "known.txt": b"Name,Website\nKnown,known.example\n",
    "places.geojsonseq": sequence([feature("Aspen Dental Room")]),
}
_SQL_NAMES = """
SELECT format('%s.%s.%s %s', table_schema, table_name, column_name, udt_name)
FROM information_schema.columns WHERE table_schema IN ('public', 'leadline');
SELECT format('%s.%s(%s) %s', pronamespace::regnamespace, proname, pg_get_function_arguments(oid),
              pg_get_function_result(oid))
FROM pg_proc WHERE pronamespace::regnamespace::text IN ('public', 'leadline');
"""
# Those that docs/chat.md of the release names.
_PYTHON_NAMES = """
import inspect, pkgutil
methods = ("get_limit", "set_limit", "start_scraping", "finish_scraping")
for name in (
    *(f"nursery_tasks.orders.admission:Admission.{method}" for method in methods),
    "nursery_tasks.chat.admin:admin_command",
    "nursery_tasks.chat.session:mutate_user_session",
):
    function = pkgutil.resolve_name(name)
    print(name, "async" if inspect.iscoroutinefunction(function) else "plain")
    for position, parameter in enumerate(inspect.signature(function).parameters):
        print(name, position, parameter)
"""


async def _python(stage, *words, stdin=b"", **given):
    """The Python of the ``leadline`` under test."""
    with trio.fail_after(180):
        done = await trio.run_process(
            [Path(process.LEADLINE).with_name("python"), "-P", *words],
            stdin=stdin,
            env=process.clean_environment(stage.environment(**SETTINGS, **given), stage.folder),
            cwd=stage.folder,
            capture_stdout=True,
        )
    return done.stdout.decode()


async def run_commands(stage, lines, **given):
    """Each line's exit code, stdout and stderr."""
    runner = Path(__file__).with_name("run_commands.py")
    return json.loads(await _python(stage, runner, stdin=json.dumps(lines).encode(), **given))


async def reports(stage, day):
    """What the reading commands say of the captured state, whose work was all done around *day*."""
    lines = [
        f"usage --from {day}",
        f"usage --from {day} --client {CLIENT}",
        f"export --client {CLIENT} --out report.csv",
        f"why +{OF_CLIENT} dentists 1",
        f"why +{NO_CLIENT} vets-2.example",
        f"why +{HAS_MORE} bakers 5",
        f"why +{NO_CLIENT} florists-8.example",
        "why shell tailors 3",
        f"why {CLIENT} barbers 4",
        f"why {CLIENT} locksmiths-0.example",
        f"why {CLIENT} painters-8.example",
        f"queries failed --client {CLIENT}",
        "suppress show 1",
        "forget --list",
    ]
    found = {}
    answers = await run_commands(stage, [f"{line} --json" for line in lines])
    for line, (code, out, errors) in zip(lines, answers, strict=True):
        assert code == 0, (line, errors)
        found[line] = json.loads(out)
    with (stage.folder / "report.csv").open(encoding="utf-8-sig", newline="") as file:
        return found | {"report.csv": list(csv.DictReader(file))}


async def commands_and_flags(stage, commands):
    """The help of *commands*: the subcommands that each lists, and its flags."""
    found = set()
    answers = await run_commands(stage, [f"{command} --help" for command in commands])
    for command, (_, text, _) in zip(commands, answers, strict=True):
        for heading, body in re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.MULTILINE):
            for term in re.findall(r"^  (\S.*?)(?:  |$)", body, re.MULTILINE):
                if heading == "Options":
                    found |= {f"{command} {flag}".strip() for flag in re.findall(r"(?<!\S)-[\w-]+", term)}
                elif heading != "Arguments":
                    found.add(f"{command} {term}".strip())
    return found


async def settings_read(stage, names):
    """Those of *names* that Leadline reads, which shows in its refusing a value that suits none."""
    done = await process.run_command("run", environment=dict.fromkeys(names, "? \x07é"), folder=stage.folder)
    assert done.returncode == 78, done.stderr
    return set(re.findall(r"- ([A-Z_]+) ", done.stderr)) & set(names)


async def python_names(stage):
    return set((await _python(stage, "-c", _PYTHON_NAMES)).splitlines())


def sql_names(postgres, url):
    return set(postgres.psql(_SQL_NAMES, url).splitlines())


async def running_interface(stage):
    """Of a daemon that has finished the captured work, and of the commands beside it."""
    for name, content in _INPUTS.items():
        (stage.folder / name).write_bytes(content)
    async with stage.daemon(**SETTINGS, HTTP_LISTEN="127.0.0.1:0") as daemon, fake_sites() as sites:
        await wait_idle(stage)
        pages = {path: await _get(daemon, path) for path in ("/healthz", "/readyz", "/metrics")}
        site = await sites.add_on_port('<a href="mailto:hello@gmail.com">Write to us</a>')
        lines = [
            line.replace("SITE", site) + ("" if line.startswith("admin") else " --json")
            for line in JSON_COMMANDS
        ]
        answers = await run_commands(stage, lines, EMAILS_ALLOW_HOSTS=",".join(sites.allow_hosts))
        sessions = json.loads((stage.folder / "state/sessions.json").read_text(encoding="utf-8"))
        await daemon.stop()
    keys = {f"sessions.json: {path}" for path in _key_paths(sessions)}
    for line, (code, out, _) in zip(JSON_COMMANDS, answers, strict=True):
        keys.add(f"{line}: exits {code}")
        if out.startswith(("{", "[")):
            keys |= {f"{line}: {path}" for path in _key_paths(json.loads(out))}
    return {
        "json": keys,
        "columns": _columns(stage.folder),
        "routes": {f"GET {path} {page.status_code}" for path, page in pages.items()} | await _webhook(stage),
        "metrics": _metrics(pages["/metrics"].text),
    }


async def wait_idle(stage):
    await stage.wait_for(
        """
        SELECT NOT EXISTS (SELECT FROM leadline.orders WHERE finished_at IS NULL AND chat <> '')
           AND NOT EXISTS (SELECT FROM leadline.inbox WHERE message IS NOT NULL)
           AND NOT EXISTS (SELECT FROM leadline.outbox WHERE state IN ('waiting', 'sending', 'unsure'))
           AND NOT EXISTS (
               SELECT FROM client_queries
               WHERE status <> 'auto_completed' AND leadline_due_at IS DISTINCT FROM 'infinity'
           )
        """
    )


async def _get(daemon, path, method="GET"):
    port = (await daemon.wait_logged("Listening for HTTP."))["port"]
    async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
        return await client.request(method, f"http://127.0.0.1:{port}{path}")


async def _webhook(stage):
    """Only the cloud gateway has this route. It sends nothing here, so any loopback address will do."""
    cloud = {"GATEWAY": "cloud", "INSTANCES": "1000001", "VERIFY_TOKEN": "token-1", "APP_SECRET": "secret-1"}
    given = {f"WHATSAPP_{name}": value for name, value in cloud.items()}
    async with stage.daemon(HTTP_LISTEN="127.0.0.1:0", **given) as daemon:
        path = "/webhooks/whatsapp"
        verified = await _get(daemon, f"{path}?hub.mode=subscribe&hub.verify_token=token-1&hub.challenge=7")
        unsigned = await _get(daemon, path, "POST")
    return {f"GET {path} {verified.status_code}", f"POST {path} {unsigned.status_code}"}


def _key_paths(value, path=""):
    """The walk ends at `children`: the shape of `status`'s tree of tasks is not promised."""
    if isinstance(value, list):
        for item in value:
            yield from _key_paths(item, f"{path}[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            if key != "children":
                yield from _key_paths(item, f"{path}.{key}")


def _columns(folder):
    """With their positions, since a program may read a file by either."""
    found = set()
    for path in (path for stem in ("order", "columns", "export") for path in folder.glob(f"{stem}.*")):
        if path.suffix == ".json":
            columns = _key_paths(json.loads(path.read_bytes()))
        elif path.suffix == ".csv":
            titles = next(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))
            columns = [f"{position} {title}" for position, title in enumerate(titles)]
        else:
            book = openpyxl.load_workbook(path)
            titles = next(book.worksheets[0].values)
            columns = [*book.sheetnames, *(f"{position} {title}" for position, title in enumerate(titles))]
        found |= {f"{path.name}: {column}" for column in columns}
    return found


def _metrics(text):
    found = set()
    for family in text_string_to_metric_families(text):
        found.add(f"{family.name} {family.type}")
        found |= {f"{sample.name} by {label}" for sample in family.samples for label in sample.labels}
    return found
