PYTHON ?= python3
BIN := .venv/bin
# The torch release that the tests and the shipped weights were made with.
TORCH ?= torch==2.13.0
PEERS ?= .venv-peers
TIMINGS ?= worker_speed identify_speed video_reading beam_to_row daemon_footprint stations queries herd_growth housekeeping
PACKAGES := hardware sim migrations systemd

.PHONY: demo test lint bench weights

demo: .venv/has-farmcam
	$(BIN)/farmcam demo --home demo-farm

test: .venv/has-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(PYTEST_ARGS)

# mypy cannot follow setuptools' package-dir, so it reads a folder of links laid out as the wheel is.
lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf .mypy_path && mkdir -p .mypy_path/farmcam
	cp -rs $(CURDIR)/farmcam/. $(addprefix $(CURDIR)/,$(PACKAGES)) .mypy_path/farmcam
	cd .mypy_path && ../$(BIN)/mypy --config-file ../pyproject.toml --cache-dir ../.mypy_cache -p farmcam
	cd .mypy_path && PYTHONPATH=. ../$(BIN)/lint-imports --no-cache ../pyproject.toml

# Run it on an idle machine.
bench: .venv/has-dev $(PEERS)/has-peers
	$(BIN)/python benchmarks/against_peers.py $(PEERS)/bin/python
	for name in $(TIMINGS); do \
		printf '\n== %s\n' $$name && $(BIN)/python benchmarks/$$name.py || exit 1; \
	done

weights: .venv/has-dev
	for model in detector torso coat; do \
		$(BIN)/farmcam train-shipped $$model --photos "$(COCO_COWS)" --out runs/$$model && \
		cp runs/$$model/$$model.onnx farmcam/weights/ || exit 1; \
	done

.venv/has-farmcam: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/has-dev: .venv/has-farmcam
	$(BIN)/pip install --quiet --editable '.[dev,train,postgres]' '$(TORCH)'
	touch $@

$(PEERS)/has-peers: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install --quiet --requirement $<
	touch $@
