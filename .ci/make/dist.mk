.PHONY: dist

DIST_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# Archives in dist/, with checksums, completions and man pages.
dist:
	.ci/make/dist.sh dist $(DIST_PLATFORMS)
