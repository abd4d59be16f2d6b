"""Scratch databases on a real server."""

import subprocess
import uuid
from contextlib import contextmanager
from functools import cached_property


class Postgres:
    def __init__(self, url, binaries):
        self.url = url
        self.binaries = binaries

    def url_of(self, name):
        return self.url.replace("/leadline?", f"/{name}?")

    def psql(self, sql, url=None):
        command = [self.binaries / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", url or self.url]
        done = subprocess.run(command, input=sql, text=True, capture_output=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @cached_property
    def _strategy(self):
        """Without fsync, copying the files is the cheaper way. Postgres 14 knows no other."""
        version, fsync = self.psql("SHOW server_version_num; SHOW fsync").split()
        return "STRATEGY FILE_COPY" if int(version) >= 150000 and fsync == "off" else ""

    def create(self, name, template="template0"):
        self.psql(f"CREATE DATABASE {name} TEMPLATE {template} {self._strategy}")
        return self.url_of(name)

    @contextmanager
    def scratch(self, template):
        name = f"test_{uuid.uuid4().hex}"
        try:
            yield self.create(name, template)
        finally:
            self.psql(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
