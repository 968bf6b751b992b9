# The official OpenAI and Anthropic SDKs, in Go and Python, for the tests of recorded model calls.
apt_install python3 python3-venv
export CUSTODY_TEST_SDKS=$CI_TOOLS/sdks
sdk_source=transports/model/testdata/sdk
mkdir -p "$CUSTODY_TEST_SDKS"
# The SDKs are large, and compile in half the time unoptimised.
CGO_ENABLED=0 go build -C "$sdk_source" -gcflags='github.com/...=-N -l' -buildvcs=false -o "$CUSTODY_TEST_SDKS/ask" .
if ! cmp -s "$sdk_source/requirements.txt" "$CUSTODY_TEST_SDKS/requirements.txt"; then
	# A container sees the machine's /usr, so the packages must suit that Python.
	/usr/bin/python3 -m venv --clear "$CUSTODY_TEST_SDKS/venv"
	rm -rf "$CUSTODY_TEST_SDKS/python"
	# Staging drops file times; with this variable, compiled modules are valid by content instead.
	SOURCE_DATE_EPOCH=0 "$CUSTODY_TEST_SDKS/venv/bin/pip" install --quiet --target "$CUSTODY_TEST_SDKS/python" --requirement "$sdk_source/requirements.txt"
	"$CUSTODY_TEST_SDKS/venv/bin/pip" install --quiet mypy
	cp "$sdk_source/requirements.txt" "$CUSTODY_TEST_SDKS/"
fi
PYTHONPATH=$CUSTODY_TEST_SDKS/python "$CUSTODY_TEST_SDKS/venv/bin/mypy" --strict --cache-dir "$CUSTODY_TEST_SDKS/mypy" "$sdk_source/ask.py"
