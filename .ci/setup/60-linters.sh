# shellcheck shell=bash
# Bandit and Ruff write the SARIF that the audit's tests import.
apt_install python3 python3-venv
export CUSTODY_TEST_LINTERS=$CI_TOOLS/linters/bin
if [[ ! -x $CUSTODY_TEST_LINTERS/ruff ]]; then
	/usr/bin/python3 -m venv --clear "$CI_TOOLS/linters"
	"$CUSTODY_TEST_LINTERS/pip" install --quiet --no-compile 'bandit[sarif]==1.9.4' ruff==0.17.8
fi
