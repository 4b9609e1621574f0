PYTHON ?= python3
BIN := .venv/bin
export SEED

.PHONY: crawl test lint scrapyd deploy benchmark

crawl: .venv/requirements.txt  ## make crawl SEED=https://example.org/
	@$(BIN)/scrapy crawl links $${SEED:+-a "seed=$$SEED"} $(ARGS)

test: .venv/requirements-dev.txt .venv/plugins
	$(BIN)/pytest -q -n 4

lint: .venv/requirements-dev.txt
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

scrapyd: .venv/requirements.txt .venv/deploy/requirements.txt
	cd deploy && SQUICRAWL_DB="$${SQUICRAWL_DB:-$(CURDIR)/data/sites.db}" exec ../$(BIN)/scrapyd --pidfile=

deploy: .venv/deploy/requirements.txt
	$(BIN)/scrapyd-deploy

benchmark: .venv/requirements-dev.txt
	$(BIN)/python -m benchmarks $(ONLY)

# A copy of each list of requirements marks it as installed.
.venv/%.txt: %.txt requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -r $<
	mkdir -p $(@D) && cp $< $@

# Kept off the path, since scrapy-poet would add a quarter of a second to every command.
.venv/plugins: tests/plugins.txt | .venv/requirements-dev.txt
	$(BIN)/python -m pip install --quiet --no-warn-script-location --prefix $@ -r $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
