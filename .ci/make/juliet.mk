# Evidence from the Juliet suite. JULIET_DIR is your copy of it, and `make images` makes the image.
# The ReZZan recipe runs on the host, which needs clang with its sanitizer runtimes. The study also needs valgrind, cppcheck and pdflatex.

JULIET_WORK = set -eu; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; mkdir -p evidence/published
JULIET_RUN = bin/custody run --ledger "$$work" --trial t1 --source "juliet=$${JULIET_DIR:?name your copy of the Juliet suite}"

# $(call juliet-bundle,RECIPE,FLAGS)
juliet-bundle = $(JULIET_WORK); $(JULIET_RUN) $(1) $(2); \
	bin/custody export t1 --ledger "$$work" --out "$$work/$(1).custody"; mv "$$work/$(1).custody" evidence/published/

.PHONY: evidence-juliet-add evidence-juliet-rezzan evidence-juliet-arithmetic evidence-juliet-study
evidence: evidence-juliet-add evidence-juliet-rezzan evidence-juliet-arithmetic evidence-juliet-study

evidence-juliet-add: build
	$(JULIET_WORK); $(JULIET_RUN) juliet-uint32-add-v1 --image gcc; \
	rm -rf evidence/published/juliet-uint32-add-v1; \
	cp -R "$$work/trials/juliet-uint32-add-v1/t1" evidence/published/juliet-uint32-add-v1

evidence-juliet-rezzan: build
	$(call juliet-bundle,juliet-asan-rezzan-v1)

evidence-juliet-arithmetic: build
	$(call juliet-bundle,juliet-arithmetic-v1,--image gcc)

evidence-juliet-study: build
	$(JULIET_WORK); .ci/make/juliet-study.sh bin/custody "$${JULIET_DIR:?name your copy of the Juliet suite}" "$$work"
