# The table of docs/performance.md. BENCH=verify makes one measurement alone.
# "timing" needs hyperfine. "solvers" needs Debian's minisat, cadical and z3, and cgroups for BenchExec.

BENCHEXEC_VENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/custody-bench/benchexec-3.35
PIPELINES_VENV ?= $(dir $(BENCHEXEC_VENV))dvc-3.68.0-snakemake-9.27.2
PANDAS_VENV ?= $(dir $(BENCHEXEC_VENV))pandas-3.1.2
REPLAY_PACKAGES ?= $(dir $(BENCHEXEC_VENV))openai-3.77.0-vcrpy-10.0.0
RELEASE_1 ?= $(dir $(BENCHEXEC_VENV))release-1/custody
BENCH ?= timing,trivial,isolation,solvers,juliet,analyser,plan,verify,claims,query,commands,api,scaling,stages,journal,outputs,pages,recording,agent,replay

# needed-by NAMES, FILE is that file if one of those measurements is to be made.
comma := ,
needed-by = $(if $(filter $(1),$(subst $(comma), ,$(BENCH))),$(2))

.PHONY: bench
bench: build $(call needed-by,isolation solvers,$(BENCHEXEC_VENV)/bin/benchexec) $(call needed-by,stages,$(PIPELINES_VENV)/bin/dvc) \
	$(call needed-by,query,$(PANDAS_VENV)/bin/python) $(call needed-by,replay recording,$(REPLAY_PACKAGES)) $(call needed-by,plan query,$(RELEASE_1))
	go run ./cmd/bench --only $(BENCH) --benchexec $(BENCHEXEC_VENV)/bin/benchexec --dvc $(PIPELINES_VENV)/bin/dvc --snakemake $(PIPELINES_VENV)/bin/snakemake \
		--pandas $(PANDAS_VENV)/bin/python --packages $(REPLAY_PACKAGES) --release-1 $(RELEASE_1)

$(RELEASE_1):
	mkdir -p $(@D)/source
	git archive 91c675b | tar -x -C $(@D)/source
	go build -C $(@D)/source -buildvcs=false -o $@ ./cmd/custody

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
