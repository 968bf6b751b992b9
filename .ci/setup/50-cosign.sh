# cosign, against which signatures are tested in both directions.
if ! command -v cosign >/dev/null; then
	[ -x "$CI_TOOLS/cosign/bin/cosign" ] || micromamba create -q -y -p "$CI_TOOLS/cosign" -c conda-forge cosign=3.0.4
	# The environment's other programs must not shadow the machine's.
	mkdir -p "$CI_TMP/cosign"
	ln -sf "$CI_TOOLS/cosign/bin/cosign" "$CI_TMP/cosign/"
	export PATH="$PATH:$CI_TMP/cosign"
fi
