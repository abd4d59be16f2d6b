"""The bridge's npm packages: installed from our lock file into the state directory, whole or not at all."""

import hashlib
import os
import shutil
from pathlib import Path

import trio

from nursery_tasks.runtime.text import clean
from nursery_tasks.whatsapp.gateway import SetupError
from nursery_tasks.whatsapp.gateways.builtin.host import Host
from nursery_tasks.whatsapp.gateways.faults import quotable

SOURCE = Path(__file__).with_name("bridge")
_INSTALL_SECONDS = 600
_POLL_SECONDS = 0.5
# No package's own script runs. Baileys's peers only draw thumbnails, and would bring native code.
_NPM_OPTIONS = ("--omit=dev", "--ignore-scripts", "--legacy-peer-deps", "--no-audit", "--no-fund")
_PROXIES = ("http_proxy", "https_proxy", "no_proxy")


class Packages:
    def __init__(self, host: Host) -> None:
        self._host = host
        # Read now: after an upgrade on disk, a running daemon must go on starting its own version.
        self._files = {file.name: file.read_bytes() for file in SOURCE.glob("*.js*")}
        digest = hashlib.sha256(self._files["package-lock.json"]).hexdigest()[:12]
        self.folder = host.folder / f"packages-{digest}"

    @property
    def installed(self) -> bool:
        with self._host.as_owner():
            return (self.folder / "node_modules").exists()

    async def install(self) -> None:
        await self._host.check_node()
        while not self.installed:
            with self._host.try_lock(self._host.folder) as lock:
                if lock is None:
                    await trio.sleep(_POLL_SECONDS)
                elif not self.installed:
                    await self._run_npm(lock)

    def program(self, instance: str) -> Path:
        """Our JavaScript, put beside the packages, which is where Node looks for them."""
        copy = self.folder / f"bridge-{instance}"
        with self._host.as_owner():
            self._copy_to(copy)
        return copy / "main.js"

    async def _run_npm(self, lock: int) -> None:
        host, draft = self._host, self._host.folder / "draft"
        with host.as_owner():
            shutil.rmtree(draft, ignore_errors=True)
            self._copy_to(draft)
        environment = {
            # Another user's npm could not read our own ~/.npmrc.
            "HOME": str(host.state) if host.account else os.environ.get("HOME", str(host.state)),
            "npm_config_cache": str(draft / "cache"),
            "npm_config_update_notifier": "false",
        }
        for name, value in os.environ.items():
            if name.lower().startswith("npm_config_") or name.lower() in _PROXIES:
                environment[name.lower()] = value
        code, output = 1, f"It took over {_INSTALL_SECONDS} s."
        with trio.move_on_after(_INSTALL_SECONDS):
            command = ["npm", "ci", f"--prefix={draft}", "--loglevel=error", *_NPM_OPTIONS]
            code, output = await host.run(command, lock, environment)
        if code:
            lines = "\n".join(f"  {quotable(line)}" for line in clean(output).splitlines()[:8])
            raise SetupError(
                f"npm could not install the bridge's packages:\n{lines}\n"
                "Check that this machine reaches the npm registry, then run `leadline pair` again"
            )
        with host.as_owner():
            for old in (draft / "cache", *host.folder.glob("packages-*")):
                shutil.rmtree(old, ignore_errors=True)
            draft.rename(self.folder)

    def _copy_to(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        for name, content in self._files.items():
            (folder / name).write_bytes(content)
