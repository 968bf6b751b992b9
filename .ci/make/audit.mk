.PHONY: evidence-audit
evidence: evidence-audit

# Audits the sample service through a real Ollama server (or llama.cpp, with MODEL_ENGINE), and publishes the trial as it came out.
# A partial audit (exit 2) is a result too. The server keeps running: see model-server-stop.
# On a busy machine, AUDIT_FLAGS="--samples 1" takes a third of the time.
evidence-audit: build
	@set -eu; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	model=$$($(MAKE) -s --no-print-directory model-server); \
	cp -R recipes/audit/testdata/sample "$$work/sample"; \
	bin/custody audit "$$work/sample" --ledger "$$work/ledger" --trial audit-sample --out "$$work/out" \
		$$model --jobs 1 --answer-tokens 400 --model-timeout 30m $(AUDIT_FLAGS) || test $$? = 2; \
	bin/custody eval "$$work/out" --expected recipes/audit/testdata/sample.expected.toml || test $$? = 3; \
	rm -rf evidence/published/audit-sample; mkdir -p evidence/published; \
	cp -R "$$work/ledger/trials/audit/audit-sample" evidence/published/audit-sample
