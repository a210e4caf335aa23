PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
# Torch's threads spin while idle, which starves the servers that tests start beside them.
export GOMP_SPINCOUNT ?= 10000

.PHONY: demo test lint format docs verify verify-vllm install constraints

demo: .venv/local  ## Answer a question on the sample database, on the CPU
	$(BIN)/marsql demo

test: .venv/dev  ## The fast tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: .venv/dev  ## Build the manual into site/; a broken link or anchor fails
	$(BIN)/zensical build --strict --clean

verify: .venv/dev  ## The slow tests: real models, servers and installs
	$(BIN)/pytest -m slow

verify-vllm: .venv/dev  ## Opt-in: the HTTP engine and OpenRLHF's rollouts on a third party's CPU build of vLLM
	.ci/install-vllm
	.ci/install-openrlhf
	$(BIN)/pytest -m vllm

install: .venv/dev

constraints: .venv/dev  ## Pin what is installed now
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "marsql needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/local: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[local]'
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[local,dev]'
	@touch $@ .venv/local

.venv-peers:  ## What the benchmarks measure marsql against
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet datasette==0.65.7 skyrl-gym==0.4.0 llama-index-core==0.14.25
