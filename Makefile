PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: install demo test test-ui test-install test-deployment lint proto screenshot bench bench-capacity
.PHONY: record record-nodetool record-placement record-sizes differential scenarios-on-cassandra scenarios-on-processes
.PHONY: drivers programs porcupine soak self-check swarm bookshop

install: $(READY)

# The source is compiled, as by a real install, since every node process has to load it.
$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@

demo: $(READY)
	$(BIN)/ringlab demo

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile

# Installs the wheel, and the last commit through git, on each interpreter. Needs git and a package index.
PYTHONS ?= python3.11 python3.12 python3.13
ROUTES ?= wheel git
test-install: $(READY)
	PYTHONS='$(PYTHONS)' ROUTES='$(ROUTES)' $(BIN)/pytest --timeout 900 -v tests/project/packaging/installed.py

# Needs root, iproute2 and docker-compose 2 or later.
test-deployment: $(READY)
	$(BIN)/pytest --timeout 600 -v tests/cluster/deploy/in_namespaces.py

# These two need Chromium on PATH, or a browser named in CHROMIUM.
test-ui: $(READY)
	$(BIN)/pytest tests/web/browser/the_*.py tests/lab/pages/reports_in_browser.py

screenshot: $(READY)
	$(BIN)/python -m tests.web.screenshot docs/images/ui.png

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

proto: $(READY)
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=src --pyi_out=src proto/ringlab/rpc/*.proto

# Needs JDK 17 and Maven. SCRIPTS=name records only some.
record: $(READY)
	$(BIN)/python -m tests.oracles.referee.record $(SCRIPTS)

# Needs JDK 17 and Maven. The locale lets nodetool take keys that are not ASCII.
record-placement: $(READY)
	LC_ALL=C.UTF-8 $(BIN)/python -m tests.placement.record

# Needs JDK 17 and Maven.
record-sizes: $(READY)
	$(BIN)/python -m tests.modelling.tables.record

# Needs JDK 17 and Maven.
record-nodetool: $(READY)
	$(BIN)/python -m tests.nodetool.record

# Needs JDK 17 and Maven, unless HOST=address names a running Cassandra node.
STATEMENTS ?= 100000
SEED ?= 1
differential: $(READY)
	$(BIN)/python -m tests.oracles.referee.fuzz --statements $(STATEMENTS) --seed $(SEED) $(if $(filter command line,$(origin HOST)),--host $(HOST))

# Records the scenarios on two Cassandra clusters at once, then holds the simulation to the records. Needs
# Linux, root, JDK 17, Maven, iproute2, nftables, libfaketime and 6 GB of memory. SCENARIOS=word picks some.
scenarios-on-cassandra: $(READY)
	$(BIN)/pytest tests/oracles/scenarios --on cassandra -n 2 --maxschedchunk 1 --timeout 600 -v -k '$(SCENARIOS)'
	$(BIN)/pytest tests/oracles/scenarios --on simulation -k '$(SCENARIOS)'

# Holds ringlab's processes to the same records. The scenarios mostly wait, so four run at once.
scenarios-on-processes: $(READY)
	$(BIN)/pytest tests/oracles/scenarios --on processes -n 4 --timeout 600 -k '$(SCENARIOS)'

# Needs JDK 17, Maven, Go and Node.js.
drivers: $(READY)
	$(BIN)/pytest --timeout 600 -v tests/oracles/drivers/tours.py

# Needs JDK 17, Maven, Go, Node.js and a package index.
programs: $(READY)
	$(BIN)/pytest --timeout 900 -v tests/oracles/programs/show_*.py

# Needs Linux, Go, JDK 17, Maven and 8 GB of memory. COMPARE='--side ringlab' needs no Java.
bench: $(READY)
	$(BIN)/python -m bench.compare $(COMPARE)
	$(BIN)/python -m bench.simulation
	$(BIN)/python -m bench.exploring
	$(BIN)/python -m bench.release
	$(BIN)/python -m bench.memory
	$(BIN)/python -m bench.processes
	$(BIN)/python -m bench.interfaces
	$(BIN)/python -m bench.growth
	$(BIN)/python -m bench.scaling
	$(BIN)/python -m bench.staleness
	$(BIN)/python -m bench.placement
	$(BIN)/python -m bench.vectors

# Needs Linux, two cores, JDK 17, Maven and 6 GB of memory. SAMPLES=FILE uses an earlier run's, and no Java.
bench-capacity: $(READY)
	$(BIN)/python -m bench.capacity $(SAMPLES:%=--samples %)

# Needs Go.
porcupine: $(READY)
	$(BIN)/python -m tests.oracles.porcupine.cross_check

soak: $(READY)
	SOAK_ROUNDS=100 $(BIN)/pytest --capture=no --timeout=0 tests/cluster/processes/test_soak.py

# SEEDS=N runs so many of each file. JOBS=N uses only so many cores.
self-check: $(READY)
	for kind in $(or $(KINDS),register set transactions); do \
		$(BIN)/ringlab sweep tests/lab/self_check_$$kind.yaml --seeds $(or $(SEEDS),1000) $(JOBS:%=--jobs %) || exit; \
	done

# SEEDS=N runs so many, from FIRST=N on. JOBS=N uses only so many cores.
swarm: $(READY)
	$(BIN)/python -m tests.swarm $(SEEDS:%=--seeds %) $(FIRST:%=--first %) $(JOBS:%=--jobs %)

# SEEDS=N runs so many for each cure. JOBS=N uses only so many cores.
bookshop: $(READY)
	$(BIN)/pytest examples/bookshop -k cure --ringlab-seeds $(or $(SEEDS),1000) -n $(or $(JOBS),auto)
