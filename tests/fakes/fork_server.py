"""Runs ``leadline`` commands in forks of one process that has done their imports, which take seconds.

Each command is still a process of its own, with its own environment, folder, streams and exit code.
"""

import gc
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import import_module

import trio

_LONGEST_REQUEST = 200_000
# Commands import these when they first need them.
_LATE_IMPORTS = (
    "chardet",
    "httpcore",
    "i18naddress",
    "nursery_tasks.emails.reader",
    "nursery_tasks.files.tables.workbook",
    "phonenumbers",
    "rapidfuzz.process",
    "xlsxwriter",
)


class ForkServer:
    def __init__(self, requests):
        self._requests = requests

    async def run(self, command, *, stdin, env, cwd):
        """As ``trio.run_process``, with both outputs captured. A command that is cancelled is killed."""
        request = json.dumps([command, env, str(cwd)]).encode()
        ours, theirs = socket.socketpair()
        with (
            trio.socket.from_stdlib_socket(ours) as ending,
            tempfile.TemporaryFile() as typed,
            tempfile.TemporaryFile("a+b") as out,
            tempfile.TemporaryFile("a+b") as err,
        ):
            os.pwrite(typed.fileno(), stdin, 0)
            with theirs:
                files = [file.fileno() for file in (typed, out, err, theirs)]
                socket.send_fds(self._requests, [request], files)
            code = await ending.recv(16)
            assert code, "The fork server has ended."
            out.seek(0)
            err.seek(0)
            return subprocess.CompletedProcess(command, int(code), out.read(), err.read())


@contextmanager
def fork_server(environment):
    """Python reads its locale and its own variables once, so those come from *environment*."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(theirs.fileno())],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
        )
    with server, ours:
        yield ForkServer(ours)


def _next_command(requests):
    """Returns only in a fork, which has become the command's process."""
    while True:
        request, files, _, _ = socket.recv_fds(requests, _LONGEST_REQUEST, 4)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG if request else 0)[0]:
                pass
        if not request:
            sys.exit()
        if os.fork() == 0:
            break
        for file in files:
            os.close(file)

    requests.close()
    *streams, ending = files
    if pid := os.fork():
        _report_end(pid, ending)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for file in files:
        os.close(file)
    return json.loads(request)


def _report_end(pid, ending):
    try:
        if ending in select.select([os.pidfd_open(pid), ending], [], [])[0]:  # The test has given up.
            os.kill(pid, signal.SIGKILL)
        os.write(ending, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def _load_what_commands_share(cli):
    """Modules, and the data files that are the same whatever the settings."""
    from config.load import load_settings
    from config.values import LANGUAGES
    from nursery_tasks.chat.catalogues import built_in
    from nursery_tasks.places.domains import has_real_ending
    from nursery_tasks.places.gazetteer import tables
    from nursery_tasks.places.postcodes.countries import country_code
    from nursery_tasks.places.trade_rates import read_trade

    for module in pkgutil.iter_modules(cli.__path__, "daemon.cli."):
        import_module(module.name)
    for name in _LATE_IMPORTS:
        import_module(name)
    with redirect_stdout(None):
        cli.app(["--env-file", os.devnull, "status", "--help"], standalone_mode=False)
    load_settings({}, None, searching=False)
    for language in LANGUAGES:
        built_in(language)
    for index in tables.DATA.glob("*.index.gz"):
        tables.row_numbered(index.name.partition(".")[0], 0)
    country_code("France"), read_trade("dentists"), has_real_ending("example.com")


def _serve():
    gc.disable()
    cli = import_module("daemon.cli")
    _load_what_commands_share(cli)
    gc.freeze()
    gc.enable()

    sys.argv, environment, folder = _next_command(socket.socket(fileno=int(sys.argv[1])))
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    cli.main()


if __name__ == "__main__":
    _serve()
