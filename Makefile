.PHONY: demo test lint bench lock install

demo: install
	@.venv/bin/leadline demo

test: install
	@.venv/bin/pytest -n 3

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

# Some of them, briefly: make bench BENCH="claim --quick"
bench: install
	@.venv/bin/python -m tests.benchmarks $(BENCH)

# Keeps the versions already pinned. To move them: make lock LOCK_FLAGS=--upgrade
lock:
	@.ci/fetch-uv
	@.tools/bin/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --extra dev \
		--no-annotate --custom-compile-command "make lock" --output-file requirements.txt $(LOCK_FLAGS)

install:
	@.ci/install
