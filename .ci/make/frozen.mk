.PHONY: frozen

# Adds the frozen trials that evidence/testdata/v2 lacks. It needs JULIET_DIR and `make images`.
frozen: build
	evidence/testdata/freeze/freeze.sh
