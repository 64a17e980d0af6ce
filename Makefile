PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# More than there are cores, as many tests wait: for a file to rest, a deadline or a browser.
WORKERS = $(shell $(PYTHON) -c 'import os; print(os.cpu_count() + $(1))')
# The files that run only a sample by default, and those that use the torture harness.
TORTURE = $(shell grep -rlE --include='test_*.py' 'scratch import.* FULL|support\.torture' tests/fast tests/services)

.PHONY: demo test test-services test-hosts torture lint bench

demo: $(READY) ## A real ask, answer and effect, in a scratch repository.
	@$(BIN)/python examples/demo.py

test: $(READY) ## Needs only Python and git.
	$(BIN)/pytest -q -n $(call WORKERS,2) tests/fast

test-services: $(READY) tests/services/node/node_modules .tools/bin/ntfy .tools/git/bin/git ## Needs root, tmux, strace, bubblewrap, zsh, Chromium, PostgreSQL, Node, micromamba and a package index.
	$(BIN)/pytest -q -n $(call WORKERS,4) tests/services

test-hosts: $(READY) tests/hosts/node_modules ## Pinned copies of the three agents, against scripted models.
	$(BIN)/pytest -q -n 2 tests/hosts

torture: $(READY) ## On disk and in full: the crash sweep, the syncs, the races, the drain, the mutations, the outages and the generated inputs. Needs strace, bubblewrap, zsh and PostgreSQL.
	ACE_HITL_TORTURE=1 $(BIN)/pytest -q -rP -n auto $(TORTURE)

bench: ## Speed, beside DBOS and OTHER=/path/to/ace-hitl. ARGS="--help" lists the options.
	@$(PYTHON) -m benchmarks $(if $(OTHER),--other "$(OTHER)") $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.tools/bin/ntfy:
	micromamba create -q -y -p "$(CURDIR)/.tools" -c conda-forge ntfy=2.21.0

# Debian's has no reftable.
.tools/git/bin/git: | .tools/bin/ntfy
	micromamba create -q -y -p "$(CURDIR)/.tools/git" -c conda-forge git=2.56.0

%/node_modules: %/package-lock.json
	cd $* && npm ci --silent --no-audit --no-fund
	@touch $@

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ace-hitl needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements-dev.txt
	$(BIN)/pip install -q --no-deps --no-build-isolation -e .
	@touch $@
