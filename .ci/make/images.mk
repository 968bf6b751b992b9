# Runtime images for the built-in recipes, made from Debian's packages and
# imported into custody's cache. They need mmdebstrap, and root or subordinate IDs.

DEBIAN_SUITE ?= bookworm
# The machine's own Debian sources; without any, mmdebstrap uses its default mirror.
APT_SOURCES ?= $(shell grep -lsE '^(deb|Suites:).* $(DEBIAN_SUITE)( |$$)' /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources)

.PHONY: images image-gcc
images: image-gcc

image-gcc:
	work=$$(mktemp -d) && trap 'rm -rf "$$work"' EXIT && \
	mmdebstrap --variant=essential --include=gcc,g++,libc6-dev,libasan8,libubsan1 \
		--dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
		--customize-hook='rm -f "$$1/etc/resolv.conf" "$$1/etc/hostname"' \
		$(DEBIAN_SUITE) "$$work/gcc.tar" $(APT_SOURCES) && \
	go run ./cmd/custody image import "$$work/gcc.tar" --name gcc
