# The table of docs/performance.md. BENCH=verify makes one measurement alone.
# "solvers" needs Debian's minisat, cadical and z3, and cgroups for BenchExec.

BENCHEXEC_VENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/custody-bench/benchexec-3.35
BENCH ?= trivial,isolation,solvers,juliet,verify,query,scaling

.PHONY: bench
bench: build $(if $(findstring isolation,$(BENCH))$(findstring solvers,$(BENCH)),$(BENCHEXEC_VENV)/bin/benchexec)
	go run ./cmd/bench --only $(BENCH) --benchexec $(BENCHEXEC_VENV)/bin/benchexec

$(BENCHEXEC_VENV)/bin/benchexec:
	python3 -m venv $(BENCHEXEC_VENV)
	$(BENCHEXEC_VENV)/bin/pip install --quiet benchexec==3.35
