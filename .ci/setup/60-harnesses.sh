# shellcheck shell=bash
# Inspect and lm-evaluation-harness, for the tests of recorded evaluations.
apt_install python3 python3-venv
harnesses=$CI_TOOLS/harnesses
harness_source=cmd/custody/testdata/harnesses
export CUSTODY_TEST_HARNESSES=$harnesses/packages
if ! cmp -s "$harness_source/requirements.txt" "$harnesses/requirements.txt"; then
	# A container sees the machine's /usr, so the packages must suit that Python. pip would take a minute over them.
	/usr/bin/python3 -m venv --clear "$harnesses"
	"$harnesses/bin/pip" install --quiet --no-compile uv==0.14.0 mypy
	"$harnesses/bin/uv" pip install --quiet --no-cache --no-deps --python /usr/bin/python3 --target "$CUSTODY_TEST_HARNESSES" --requirement "$harness_source/requirements.txt"
	rm -rf "$CUSTODY_TEST_HARNESSES"/{lm_eval/tasks/*/,botocore/data/*/,pandas/tests,pyarrow/include} # 20,000 files that each run would hash
	PYTHONPATH=$CUSTODY_TEST_HARNESSES /usr/bin/python3 "$harness_source/precompile.py" "$CUSTODY_TEST_HARNESSES"
	cp "$harness_source/requirements.txt" "$harnesses/"
fi
# Following the libraries' own sources would take a minute, and without them their decorators have no types.
"$harnesses/bin/mypy" --strict --no-site-packages --ignore-missing-imports --allow-untyped-decorators --cache-dir "$harnesses/mypy" \
	"$harness_source"/*.py "$harness_source"/evaluation/*.py cmd/bench/testdata/calls.py
