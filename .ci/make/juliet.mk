# Evidence from the Juliet suite. JULIET_DIR is your copy of it, and `make images` makes the image.

JULIET_RUN = go run ./cmd/custody run --trial t1 --source "juliet=$${JULIET_DIR:?name your copy of the Juliet suite}"

.PHONY: evidence-juliet-add
evidence: evidence-juliet-add

evidence-juliet-add:
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	$(JULIET_RUN) --ledger "$$work" --image gcc juliet-uint32-add-v1 && \
	mkdir -p evidence/published && rm -rf evidence/published/juliet-uint32-add-v1 && \
	cp -R "$$work/trials/juliet-uint32-add-v1/t1" evidence/published/juliet-uint32-add-v1
