export PATH := $(CURDIR)/.venv/bin:$(PATH)
PYTEST = .venv/bin/pytest --numprocesses 2 --dist loadgroup

.PHONY: demo check test lint bench install lock

demo: install
	.venv/bin/snakemake

check: lint
	$(PYTEST) -m 'not slow'

test: lint
	scripts/system-packages.sh --tests
	$(PYTEST)

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache --no-logo
	.venv/bin/mypy

bench: install
	.venv/bin/python -m benchmarks $(TOPICS)

install: .venv/installed

.venv/installed: pyproject.toml setup.py requirements.lock
	scripts/install.sh
	touch $@

# Pins what is installed in .venv. Labels such as +cpu go, so that any build of a version will do.
# Open3D is left to the range in pyproject.toml, as its version depends on the system's glibc.
lock:
	.venv/bin/pip list --format freeze --exclude hert --exclude pip --exclude open3d-cpu | sed 's/+.*//' > requirements.lock
