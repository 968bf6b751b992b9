# actionlint, which checks the GitHub Actions workflow in docs/.
if ! command -v actionlint >/dev/null; then
	[ -x "$CI_TOOLS/actionlint/bin/actionlint" ] || micromamba create -q -y -p "$CI_TOOLS/actionlint" -c conda-forge actionlint=1.7.12
	mkdir -p "$CI_TMP/actionlint"
	ln -sf "$CI_TOOLS/actionlint/bin/actionlint" "$CI_TMP/actionlint/"
	export PATH="$PATH:$CI_TMP/actionlint"
fi
