PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PEER := runs/peer

.PHONY: demo test lint bench faults lock

demo: $(INSTALLED)
	$(BIN)/retinode demo

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 3 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(INSTALLED) $(PEER)
	$(BIN)/python -m benchmarks.speed ../shared/data $(PEER)/bin/python $(PARTS)

faults: $(INSTALLED)
	for layout in embedded redis postgresql; do $(BIN)/python -m benchmarks.faults $$layout || exit 1; done

lock: $(INSTALLED)
	$(BIN)/uv pip compile pyproject.toml --group dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --requirement requirements.lock --editable .
	touch $@

# The peer is AGPL, so it stays out of .venv.
$(PEER): | $(INSTALLED)
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check retinalysis-registration==1.0.0 || (rm -r $@; false)
