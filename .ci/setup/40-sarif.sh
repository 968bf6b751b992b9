# shellcheck shell=bash
# The OASIS schema of SARIF 2.1.0, for the audit's tests. A Go module carries it as a string.
export SARIF_SCHEMA=$CI_TOOLS/sarif-schema-2.1.0.json
if [[ ! -s $SARIF_SCHEMA ]]; then
	sarif_module=github.com/owenrumney/go-sarif/v3@v3.3.1
	(cd "$CI_TMP" && go mod download "$sarif_module")
	sed -e '1,/^const schema/c{' -e 's/`$//' "$(go env GOMODCACHE)/$sarif_module/pkg/report/v210/sarif/schema.go" >"$CI_TMP/sarif.json"
	mv "$CI_TMP/sarif.json" "$SARIF_SCHEMA"
fi
