# The vectors of query/v1 on another processor, where the compiler fuses multiplications with additions.

.PHONY: query-arm64
query-arm64:
	CGO_ENABLED=0 GOARCH=arm64 go test -exec qemu-aarch64 -run TestVectors ./evidence/query/internal/engine
