# The table of docs/performance.md. BENCH=verify makes one measurement alone.
# "solvers" needs Debian's minisat, cadical and z3, and cgroups for BenchExec.

BENCHEXEC_VENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/custody-bench/benchexec-3.35
PIPELINES_VENV ?= $(dir $(BENCHEXEC_VENV))dvc-3.68.0-snakemake-9.27.2
PANDAS_VENV ?= $(dir $(BENCHEXEC_VENV))pandas-3.1.2
REPLAY_PACKAGES ?= $(dir $(BENCHEXEC_VENV))openai-3.77.0-vcrpy-10.0.0
BENCH ?= trivial,isolation,solvers,juliet,analyser,verify,query,scaling,stages,recording,agent,replay

.PHONY: bench
bench: build $(if $(findstring isolation,$(BENCH))$(findstring solvers,$(BENCH)),$(BENCHEXEC_VENV)/bin/benchexec) $(if $(findstring stages,$(BENCH)),$(PIPELINES_VENV)/bin/dvc) $(if $(findstring query,$(BENCH)),$(PANDAS_VENV)/bin/python) $(if $(findstring replay,$(BENCH))$(findstring recording,$(BENCH)),$(REPLAY_PACKAGES))
	go run ./cmd/bench --only $(BENCH) --benchexec $(BENCHEXEC_VENV)/bin/benchexec --dvc $(PIPELINES_VENV)/bin/dvc --snakemake $(PIPELINES_VENV)/bin/snakemake --pandas $(PANDAS_VENV)/bin/python --packages $(REPLAY_PACKAGES)

$(BENCHEXEC_VENV)/bin/benchexec:
	python3 -m venv $(BENCHEXEC_VENV)
	$(BENCHEXEC_VENV)/bin/pip install --quiet benchexec==3.35

$(PIPELINES_VENV)/bin/dvc:
	python3 -m venv $(PIPELINES_VENV)
	$(PIPELINES_VENV)/bin/pip install --quiet dvc==3.68.0 snakemake==9.27.2

$(PANDAS_VENV)/bin/python:
	python3 -m venv $(PANDAS_VENV)
	$(PANDAS_VENV)/bin/pip install --quiet pandas==3.1.2

# Compiled modules are valid by content, since a staged copy has other file times.
$(REPLAY_PACKAGES):
	/usr/bin/python3 -m venv $@.pip
	SOURCE_DATE_EPOCH=0 $@.pip/bin/pip install --quiet --target $@ openai==3.77.0 vcrpy==10.0.0
