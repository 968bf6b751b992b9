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

build() { CGO_ENABLED=0 go build -buildvcs=true -trimpath -ldflags='-s -w' -o "$1/" "$2"; }

# On Linux it is linked statically, so that it runs on older C libraries too.
static=
[[ $(go env GOOS) != linux ]] || static='-linkmode=external -extldflags=-static'
go build -buildvcs=true -trimpath -tags=netgo,osusergo -ldflags="-s -w $static" -o "$work/" ./cmd/custody
version=$("$work/custody" version | cut -d' ' -f2)
mkdir -p "$work/common/completions"
cp -R README.md CHANGELOG.md LICENSE docs "$work/common"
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
		GOOS=$os GOARCH=$arch build "$work/$name" ./cmd/custody
	fi
	[[ $os != linux ]] || GOOS=$os GOARCH=$arch build "$work/$name" ./cmd/custody-observer
	GOOS=$os GOARCH=$arch go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/custody | sort -u |
		while read -r module dir; do
			find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort | while read -r file; do
				printf '==> %s: %s\n\n%s\n\n' "$module" "${file##*/}" "$(<"$file")"
			done
		done >"$work/$name/THIRD-PARTY-LICENSES"
	tar -C "$work" --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner -c "$name" | gzip -n >"$out/$name.tar.gz"
	archives+=("$name.tar.gz")
done
cd "$out"
sha256sum "${archives[@]}" | tee SHA256SUMS
