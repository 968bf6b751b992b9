.PHONY: api api-baseline

# The packages whose exported names a release keeps; see docs/architecture.md.
API_PACKAGES := evidence evidence/sign ledger oracle recipes
APIDIFF := go run golang.org/x/exp/cmd/apidiff@v0.0.0-20251023183803-a4bb9ffd2546

# Fails if a program that compiled against the baseline in .ci/api may no longer.
api:
	for package in $(API_PACKAGES); do \
		changes=$$($(APIDIFF) -incompatible .ci/api/$${package##*/} ./$$package) && test -z "$$changes" || { echo "$$package: $$changes"; exit 1; }; \
	done

# Renews the baseline: at a release, or for a break whose upgrade step is in CHANGELOG.md.
# apidiff stores the full path of each source file, after its length, so the folders are overwritten in place.
api-baseline:
	mkdir -p .ci/api
	for package in $(API_PACKAGES); do $(APIDIFF) -w .ci/api/$${package##*/} ./$$package || exit 1; done
	for folder in "$$PWD" "$$(go env GOMODCACHE)" "$$(go env GOROOT)"; do \
		FOLDER=$$folder perl -0777 -pi -e 's{\Q$$ENV{FOLDER}\E(?=/)}{"_" x length $$&}ge' .ci/api/* || exit 1; \
	done
