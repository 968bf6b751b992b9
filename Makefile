# Each file in .ci/make holds the targets of one topic.
.DEFAULT_GOAL := build
.PHONY: build test lint images evidence

# custody and its static observer, in bin/.
build:
	go build -o bin/ ./cmd/custody ./cmd/custody-observer

test:
	go test ./...

lint:
	test -z "$$(gofmt -l .)" || { gofmt -l .; exit 1; }
	go vet ./...
	golangci-lint run --allow-serial-runners

# Images built from distribution packages, imported into custody's cache.
images:

# Captures everything under evidence/published again, from real runs.
evidence:

include .ci/make/*.mk
