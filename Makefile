PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test coverage lint docs benchmarks validate studies

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[test,lint,docs]'
	touch $@

demo: $(VENV)/installed
	$(BIN)/svmclass demo demo --overwrite

test: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests, and which lines they run: a summary here, and every file in build/coverage.
coverage:
	PYTEST_ADDOPTS="--cov --cov-report=term --cov-report=html" $(MAKE) test

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual, in build/site. A broken link or anchor fails.
docs: $(VENV)/installed
	$(BIN)/mkdocs build

# Time and memory. Run it on an idle machine.
benchmarks: $(VENV)/installed
	$(BIN)/python -m benchmarks

# The sweep of the options, on cohorts with nothing to find.
validate: $(VENV)/installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m validation --jobs 2

# The error rates and accuracies that the manual quotes.
studies: $(VENV)/installed
	$(BIN)/python -m validation.studies
