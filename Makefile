# Needs only make and Python 3.11 or later. Choose another with `make setup PYTHON=python3.13`.
NEW_ENOUGH = -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for python in python3 python3.13 python3.12 python3.11; do \
	$$python $(NEW_ENOUGH) && echo $$python && break; done)
BIN = .venv/bin
PACKAGES = crawl_assets resources sensors definitions.py
PIP = -m pip install --quiet --disable-pip-version-check
TIERS = services browser fleet models
NEEDY = $(subst $() , or ,$(TIERS))
SLOWER = slow or $(NEEDY)

.PHONY: setup demo cluster test test-slow $(TIERS:%=test-%) test-slower test-all lint lock bench-setup

setup: .venv/installed

demo: setup
	@$(BIN)/python examples/demo/run.py

cluster: setup
	@$(BIN)/python -m deploy.local $(ARGS)

test: setup
	$(BIN)/pytest -n 2 --dist loadfile -m "not ($(SLOWER))" $(ARGS)

test-slow: setup
	$(BIN)/pytest -n 2 --dist loadfile -m "slow and not ($(NEEDY))" $(ARGS)

$(TIERS:%=test-%): test-%: setup
	$(BIN)/pytest -n 2 --dist loadfile -m $* $(ARGS)

# These wait for leases, daemons and gaps much of the time, so more of them fit on a core.
test-slower: setup
	$(BIN)/pytest -n 3 --dist loadfile -m "$(SLOWER)" $(ARGS)

test-all: test test-slower

lint: setup
	$(BIN)/ruff check $(PACKAGES) tests benchmarks examples deploy docs
	$(BIN)/ruff format --check $(PACKAGES) tests benchmarks examples deploy docs
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the versions already locked; `make lock ARGS=--upgrade` takes the newest.
lock: .venv-lock/bin/pip
	.venv-lock/bin/python $(PIP) uv
	.venv-lock/bin/uv pip compile --quiet pyproject.toml --extra dev --universal \
		--python .venv-lock/bin/python --python-version 3.11 --no-header --no-annotate \
		--output-file requirements.lock $(ARGS)

bench-setup: .venv-bench/bin/pip
	.venv-bench/bin/python $(PIP) -r benchmarks/peers/requirements.txt

# Compiling afterwards uses every core, where pip would use one. Some packages ship templates
# named .py, which do not compile and do no harm.
.venv/installed: requirements.lock pyproject.toml | .venv/bin/pip
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(BIN)/python $(PIP) --no-compile -r requirements.lock -e '.[dev]'
	$(BIN)/python -W ignore -m compileall -qq -j 0 .venv/lib $(PACKAGES) || true
	@touch $@

.venv/bin/pip .venv-lock/bin/pip .venv-bench/bin/pip:
	@$(or $(PYTHON),false) $(NEW_ENOUGH) || \
		{ echo "Python 3.11 or later is needed: make setup PYTHON=/path/to/python"; exit 1; }
	$(PYTHON) -m venv $(@:/bin/pip=)
