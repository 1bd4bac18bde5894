PYTHON ?= python3
SEED ?= 0
BIN := .venv/bin
PIP ?= $(BIN)/pip
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal

.PHONY: demo test quick lint hooks wheel benchmark

demo: .venv/.installed
	@set -e; stamp=$$(date +%Y%m%dT%H%M%S); run=runs/$$stamp-a1_demo; \
	$(BIN)/python train.py --config=a1_demo --logdir=runs --timestamp=$$stamp --seed=$(SEED); \
	$(BIN)/python visualize.py --logdir=$$run --commands='3,0.8,0,0 3,0.5,0,0.8 2,0,0.4,0' --outdir=videos/$$stamp; \
	printf '\nTo drive it in a browser:\n  %s\n' "$(BIN)/minitaur-visualize --logdir=$$run --web"

test: .venv/.installed
	$(PYTEST)

quick: .venv/.installed
	$(PYTEST) -m "not slow"

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

hooks: .venv/.installed
	$(BIN)/pre-commit install

wheel: .venv/.installed
	.ci/try_wheel $(BIN)/python

benchmark: .venv/.installed
	$(PIP) install --quiet --editable '.[benchmark]'
	$(BIN)/python -m benchmarks.speed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) install --quiet --editable '.[test,lint]'
	@touch $@
