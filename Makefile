PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export SEED

.PHONY: help crawl test lint scrapyd deploy benchmark

help:  ## Show this list
	@sed -n 's/^\([a-z]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "  make %-10s %s\n", $$1, $$2 }'

crawl: $(VENV)/requirements.txt  ## Crawl from SEED=URL, or go on with the latest crawl; ARGS="-a max_pages=100" for more
	@$(BIN)/scrapy crawl links $${SEED:+-a "seed=$$SEED"} $(ARGS)

test: $(VENV)/requirements-dev.txt $(VENV)/plugins  ## Run the tests; PYTHON=python3.15 VENV=FOLDER for another Python
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 5 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(VENV)/requirements-dev.txt  ## Check style, types and the order of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

scrapyd: $(VENV)/requirements.txt $(VENV)/deploy/requirements.txt  ## Run Scrapyd on 127.0.0.1:6800
	cd deploy && SQUICRAWL_DB="$${SQUICRAWL_DB:-$(CURDIR)/data/sites.db}" exec "$(abspath $(BIN))/scrapyd" --pidfile=

deploy: $(VENV)/deploy/requirements.txt  ## Send the project to that Scrapyd
	$(BIN)/scrapyd-deploy

benchmark: $(VENV)/requirements-dev.txt  ## Run the benchmarks, or those in ONLY="manuals sites"
	$(BIN)/python -m benchmarks $(ONLY)

# A copy of each list of requirements marks it as installed.
$(VENV)/%.txt: %.txt requirements.txt | $(BIN)/python
	@echo "Installing $< into $(VENV)" >&2
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $<
	@mkdir -p $(@D) && cp $< $@

# Kept off the path, since scrapy-poet would add a quarter of a second to every command.
$(VENV)/plugins: tests/plugins.txt | $(VENV)/requirements-dev.txt
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --no-warn-script-location --prefix $@ -r $<
	touch $@

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: add PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
