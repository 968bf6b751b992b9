# golangci-lint, built by the same Go as the code that it checks.
lint_version=2.15.0
if [[ $(golangci-lint version --short 2>/dev/null) != "$lint_version" ]]; then
	GOBIN=$CI_TOOLS/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$lint_version"
fi
