PYTHON ?= python3
BIN := .venv/bin
UV := .tools/bin/uv
INSTALLED := .venv/.installed
TRAINABLE := .venv/.trainable
PEER := runs/peer
INSTALL = $(UV) pip install --quiet --python $(BIN)/python --no-deps
COMPILE = $(UV) pip compile pyproject.toml --group dev --universal --upgrade --no-header --no-annotate --quiet
train = $(BIN)/python -m training.$(1) $(DATA) $(OPTIONS)

.PHONY: demo test lint bench faults lock trainable models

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

trainable: $(TRAINABLE)

# In order: each recipe may use the models and thresholds of those before it.
models: $(TRAINABLE)
	$(if $(DATA),,$(error name the folder of data sets: make models DATA=folder))
	$(call train,vessels)
	$(call train,layout) --run runs/layout-first
	$(call train,layout) --start runs/layout-first
	$(call train,disc)
	$(call train,quality)
	$(call train,lesions) --run runs/lesions-first
	$(call train,lesions) --start runs/lesions-first
	$(call train,signs)
	$(call train,thresholds)
	$(call train,graders)
	$(call train,change)
	$(call train,change_threshold)
	$(call train,classic_disc)
	$(call train,classic)
	$(call train,classic_grading)

lock: $(INSTALLED)
	$(COMPILE) --output-file requirements.lock
	$(COMPILE) --extra training --constraints requirements.lock --output-file training/requirements.lock

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check --constraint requirements.lock uv

$(INSTALLED): .python-version pyproject.toml requirements.lock | $(UV)
	@$(UV) venv --quiet --clear .venv 2>.tools/venv.log || \
		{ echo "Install Python $$(cat .python-version) and run this again: none was found or could be downloaded."; exit 1; }
	$(INSTALL) --requirements requirements.lock --editable .
	touch $@

$(TRAINABLE): $(INSTALLED) training/requirements.lock
	$(INSTALL) --requirements training/requirements.lock
	touch $@

# The peer is AGPL, so it stays out of .venv.
$(PEER): | $(INSTALLED)
	$(UV) venv --quiet $@
	$(UV) pip install --quiet --python $@/bin/python retinalysis-registration==1.0.0 || (rm -r $@; false)
