PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# As an install from a wheel does, so that PYTHONDONTWRITEBYTECODE cannot slow every start.
COMPILE := $(BIN)/python -m compileall -q cleaner
WORKERS ?= 3
SEED ?= 1
RUNS ?= 10000
VERSIONS ?= 1.29 1.30 1.31 1.32 1.33 1.34
VERSION_TESTS := tests/versions tests/api/test_crds.py tests/deploy/test_install.py tests/operator/test_upgrade.py

.PHONY: help demo test test-image test-versions soak lint format generate lock bench clean

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: .venv/installed ## Show the whole story on a local control plane, and leave it up
	@$(BIN)/cleaner demo

test: lint ## Run the linters and every test, on a local control plane
	@$(COMPILE)
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder

test-image: .venv/installed-dev ## Build the image and run it as the chart does; needs Docker, or buildah and root (BASE_IMAGE=...)
	BASE_IMAGE="$(BASE_IMAGE)" $(BIN)/python -m tools.image
	$(BIN)/pytest tests/image

test-versions: .venv/installed-dev ## Run the CRDs, the chart and the main job on each Kubernetes release (VERSIONS="1.29 1.30")
	@failed=; for version in $(VERSIONS); do \
	  echo "== Kubernetes $$version"; \
	  CLEANER_KUBERNETES_VERSION=$$version $(BIN)/pytest -q $(VERSION_TESTS) || failed="$$failed $$version"; \
	done; \
	test -z "$$failed" || { echo "Failed on Kubernetes$$failed"; exit 1; }

soak: .venv/installed-dev ## Check the promise over many runs, with changes, faults and kills (SEED=1 RUNS=10000)
	@$(COMPILE)
	$(BIN)/python -m tests.soak --seed "$(SEED)" --runs "$(RUNS)"

lint: .venv/installed-dev ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev ## Format the code and sort its imports
	$(BIN)/ruff check --fix --select I .
	$(BIN)/ruff format .

generate: .venv/installed ## Rewrite the generated files; a test fails when they are stale
	$(BIN)/python -m tools.generate

bench: .venv/installed ## Measure speed and memory beside their floors (ONLY="delete scan memory")
	@$(COMPILE)
	$(BIN)/python -m tools.bench $(ONLY)

lock: .venv/installed ## Pin the dependencies in requirements/ again
	$(PIP) uv
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml -o requirements/main.txt
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate pyproject.toml --extra dev -c requirements/main.txt -o requirements/dev.txt

clean: ## Remove the virtual environment and the linters' caches
	rm -rf .venv .*_cache .hypothesis dist

.venv/installed: pyproject.toml requirements/main.txt
	@echo "Installing into .venv ..."
	@$(PYTHON) -m venv .venv
	@$(PIP) -r requirements/main.txt -e .
	@$(COMPILE)
	@touch $@

.venv/installed-dev: .venv/installed requirements/dev.txt
	@$(PIP) -r requirements/dev.txt
	@touch $@
