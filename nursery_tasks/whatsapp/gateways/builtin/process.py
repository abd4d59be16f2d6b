"""One instance's bridge as a child process.

Whoever locks the instance's folder runs it, and the child inherits that lock, so a login never has two.
Everybody else talks to that one.
"""

from contextlib import AbstractContextManager, AsyncExitStack
from typing import NoReturn

import structlog
import trio

from config.settings import Settings
from nursery_tasks.net.unix_socket import short_address
from nursery_tasks.runtime.backoff import Backoff
from nursery_tasks.whatsapp.gateway import Fault, GatewayError, SetupError
from nursery_tasks.whatsapp.gateways.builtin.host import Host
from nursery_tasks.whatsapp.gateways.builtin.packages import Packages
from nursery_tasks.whatsapp.gateways.faults import quotable
from nursery_tasks.whatsapp.gateways.websocket import WebSocket, open_socket

log = structlog.get_logger()

POLL_SECONDS = 0.5
# Each start is a login at WhatsApp, so a crash loop must be a slow one.
_RESTART = Backoff(first=0.5, maximum=120, jitter=0.25)
_STEADY_SECONDS = 60


class Bridge:
    def __init__(self, settings: Settings, instance: str) -> None:
        self.instance = instance
        self.host = Host(settings.state_directory)
        self.packages = Packages(self.host)
        self.folder = self.host.folder / f"instance-{instance}"
        self.ours = False  # whether this process has run it
        self.problem = ""  # why it last ended, or could not start
        self._arguments = [settings.web_url.rstrip("/"), *filter(None, [settings.web_version])]

    @property
    def has_login(self) -> bool:
        with self.host.as_owner():
            login = self.folder / "login"
            return (login / "creds.json").exists() and not (login / "logged-out.json").exists()

    async def connect(
        self, stack: AsyncExitStack, path: str, ping_seconds: float, answer_seconds: float
    ) -> WebSocket:
        """A connection that lasts as long as *stack*."""
        try:
            with self.address() as address:
                return await stack.enter_async_context(
                    open_socket(
                        "http://localhost",
                        path,
                        ping_seconds=ping_seconds,
                        answer_seconds=answer_seconds,
                        unix_socket=address,
                    )
                )
        except (OSError, GatewayError):
            raise GatewayError(Fault.OFFLINE, self.problem or "the bridge is not running") from None

    def address(self) -> AbstractContextManager[str]:
        return short_address(self.folder, "bridge.sock")

    async def keep_running(self) -> NoReturn:
        delays = _RESTART.delays()
        while True:
            began = trio.current_time()
            try:
                # After an upgrade, or on a new machine, a linked number must not wait for a person.
                if self.has_login and not self.packages.installed:
                    log.info("Installing the bridge's npm packages.")
                    await self.packages.install()
                await self.run()
            except SetupError as error:
                self.problem = str(error)
                log.error("The bridge is not running.", instance=self.instance, error=self.problem)
            if trio.current_time() - began > _STEADY_SECONDS:
                delays = _RESTART.delays()
            await trio.sleep(next(delays))

    async def run(self) -> NoReturn:
        """Wait for the packages and for our turn, then run it. Raises ``SetupError`` when it ends."""
        while not self.packages.installed:  # noqa: ASYNC110 (another process installs them)
            await trio.sleep(POLL_SECONDS)
        await self.host.check_node()
        while True:
            with self.host.try_lock(self.folder) as lock:
                if lock is not None:
                    self.ours, self.problem = True, ""
                    program = self.packages.program(self.instance)
                    code, output = await self.host.run(["node", program, self.folder, *self._arguments], lock)
                    how = f"was killed by signal {-code}" if code < 0 else f"ended with code {code}"
                    why = next((line for line in output.splitlines() if "Error" in line), output)
                    raise SetupError(f"The bridge {how}" + (f": {quotable(why)}" if why else ""))
            await trio.sleep(POLL_SECONDS)
