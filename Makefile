.PHONY: service demo demo-web screenshot test test-all lint docs bench chaos fuzz lock install bridge extra

demo: install
	@.venv/bin/leadline demo

demo-web: install
	@.venv/bin/leadline demo --web

# The README's picture. It needs Chromium on PATH.
screenshot: install
	@.venv/bin/python -m tests.screenshot

# Without cached bytecode, each worker would compile the source and rewrite every test's assertions.
PYTEST = PYTHONDONTWRITEBYTECODE= .venv/bin/pytest -n 4 --dist worksteal

test: install bridge extra
	@$(PYTEST) -m "not slow"

test-all: install bridge extra
	@$(PYTEST)

# As root: puts Leadline in /opt/leadline, with its user, its units and the leadline command.
service:
	@systemd/install

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	.ci/bridge check

# Rewrites the manual's generated blocks.
docs: install
	@.venv/bin/python -m tests.docs.generate

# Some of them, briefly: make bench BENCH="claim --quick"
bench: install
	@.venv/bin/python -m tests.benchmarks $(BENCH)
	@.venv/bin/python -m tests.docs.generate

# About twenty minutes. Other schedules, or shorter ones: make chaos CHAOS="--hurried --seeds 2 3 --faults 30"
chaos: install
	@.venv/bin/python -m tests.chaos $(CHAOS)

# Six minutes. Some parsers, or an earlier run's inputs: make fuzz FUZZ="pages outlines --seed 7 --seconds 60"
fuzz: install
	@.venv/bin/python -m tests.fuzz $(FUZZ)

# Keeps the versions already pinned. To move them: make lock LOCK_FLAGS=--upgrade
lock:
	@.ci/fetch-uv
	@.tools/bin/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --extra dev \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.txt $(LOCK_FLAGS)

install:
	@.ci/install

# The npm packages for the built-in gateway's tests. Without Node it only warns, and those tests are skipped.
bridge:
	@.ci/bridge

# Overture's library, for the tests of GeoParquet and downloads. It is large, so `make install` leaves it out.
extra: install
	@.tools/bin/uv pip install --quiet --python .venv --constraints requirements.txt --requirements pyproject.toml --extra overture
