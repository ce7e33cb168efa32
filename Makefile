PYTHON ?= python3.11
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: demo test bench install lock

demo: install
	.venv/bin/snakemake

test: install
	scripts/system-packages.sh --tests
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/pytest --numprocesses 2 --dist loadgroup

bench: install
	.venv/bin/python -m benchmarks $(TOPICS)

install: .venv/installed
	@scripts/system-packages.sh

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

# Pin what is installed in .venv. Local labels such as +cpu go, so that any build of a version will do.
lock:
	.venv/bin/pip list --format freeze --exclude hert --exclude pip | sed 's/+.*//' > requirements.lock
