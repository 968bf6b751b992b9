# shellcheck shell=bash
# The tools that must work in the sandbox, and a Python from outside /usr.
apt_install make default-jdk-headless maven nodejs r-base-core
export CUSTODY_TEST_CONDA=$CI_TOOLS/conda-python-3.12
[[ -x $CUSTODY_TEST_CONDA/bin/python ]] || micromamba create -q -y -p "$CUSTODY_TEST_CONDA" -c conda-forge python=3.12
