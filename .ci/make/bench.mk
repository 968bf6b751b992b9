# The table of docs/performance.md. BENCH=verify makes one measurement alone.

BENCHEXEC_VENV ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/custody-bench/benchexec-3.35
BENCH ?= trivial,isolation,juliet,verify,query,scaling

.PHONY: bench
bench: build $(if $(findstring isolation,$(BENCH)),$(BENCHEXEC_VENV)/bin/benchexec)
	go run ./cmd/bench --only $(BENCH) --benchexec $(BENCHEXEC_VENV)/bin/benchexec

$(BENCHEXEC_VENV)/bin/benchexec:
	python3 -m venv $(BENCHEXEC_VENV)
	$(BENCHEXEC_VENV)/bin/pip install --quiet benchexec==3.35
