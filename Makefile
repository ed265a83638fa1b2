# Each target sets up what it needs, in .venv, with the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
FOLDERS := analysis config hits files study
export OMP_NUM_THREADS := 1
# The tests start many processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test firefox soak soak-sample soak-realtime soak-sweeps lint bench docs screenshots pins clean

demo: .venv/.runtime
	$(BIN)/crowdtrial demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal

# Playwright's support for an ordinary Firefox is experimental, so CI does not depend on it.
# It cannot double-click, send another layout's keys or tamper with a request, so four tests are left out.
firefox: .venv/.dev
	CROWDTRIAL_TEST_BROWSER=firefox $(BIN)/pytest $(patsubst %,tests/browser/test_%.py,faults pages screens) tests/study/reading/test_pages.py \
		-k 'not (double_click or other_layouts or server_refuses or acknowledgement)'

# Tests on the real clock run one at a time and mostly wait. The sweeps take the processor time that they leave.
soak: .venv/.dev
	$(MAKE) --no-print-directory --jobs 2 soak-realtime soak-sweeps

# A few cases of every soak test, which is what CI runs. Another SEED picks other cases.
SEED ?= 1
soak-sample: .venv/.dev
	$(MAKE) --no-print-directory soak SAMPLE=--sample=$(SEED)

soak-realtime: .venv/.dev
	$(BIN)/pytest -m 'soak and realtime' $(SAMPLE) --quiet --durations 5

soak-sweeps: .venv/.dev
	nice $(BIN)/pytest -m 'soak and not realtime' $(SAMPLE) --quiet --durations 15 --numprocesses logical --maxschedchunk 1

lint: .venv/.dev .links
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy $(FOLDERS:%=-p crowdtrial.%)
	PYTHONPATH=.links $(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m bench

docs: .venv/.dev
	$(BIN)/python -m scripts.references

screenshots: .venv/.dev
	$(BIN)/python -m scripts.screenshots

pins: .venv/.dev
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 --quiet \
		--no-header --no-annotate --output-file constraints.txt

clean:
	rm -rf .venv .links build demo-practice

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "crowdtrial needs Python 3.11 or later. Try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing crowdtrial into .venv ..."
	$(PIP) --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing crowdtrial and its development tools into .venv ..."
	$(PIP) --editable '.[dev]'
	@touch $@ .venv/.runtime

# mypy cannot follow an editable install's mapping of folders to packages, so it reads them through links.
.links: Makefile
	rm -rf .links
	mkdir -p .links/crowdtrial
	for folder in $(FOLDERS); do ln -s ../../$$folder .links/crowdtrial/$$folder; done
