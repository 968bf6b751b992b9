#!/usr/bin/env bash
# Usage: dist.sh DIR OS/ARCH...
# Only the Python analyser needs cgo, so only this machine's own platform gets it.
set -euo pipefail
mkdir -p "$1"
out=$(realpath "$1")
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH

build() { go build -buildvcs=true -trimpath -ldflags='-s -w' -o "$1/" "$2"; }

build "$work" ./cmd/custody
version=$("$work/custody" version | cut -d' ' -f2)
mkdir -p "$work/common/completions"
cp -R README.md LICENSE docs "$work/common"
"$work/custody" man "$work/common/man"
for shell in bash zsh fish powershell; do
	"$work/custody" completion $shell >"$work/common/completions/custody.$shell"
done

archives=()
for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=custody-$version-$os-$arch
	cp -R "$work/common" "$work/$name"
	if [[ $platform == "$(go env GOOS)/$(go env GOARCH)" ]]; then
		cp "$work/custody" "$work/$name"
	else
		CGO_ENABLED=0 GOOS=$os GOARCH=$arch build "$work/$name" ./cmd/custody
	fi
	[[ $os != linux ]] || GOOS=$os GOARCH=$arch build "$work/$name" ./cmd/custody-observer
	tar -C "$work" --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner -c "$name" | gzip -n >"$out/$name.tar.gz"
	archives+=("$name.tar.gz")
done
cd "$out"
sha256sum "${archives[@]}" | tee SHA256SUMS
