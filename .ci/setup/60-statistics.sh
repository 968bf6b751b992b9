# shellcheck shell=bash
# NumPy, SciPy and statsmodels check the statistics of queries. pandas, DuckDB and R open their results.
apt_install python3 python3-venv r-cran-rsqlite
statistics=$CI_TOOLS/statistics
export CUSTODY_TEST_SCIPY=$statistics/bin/python
if ! cmp -s evidence/query/testdata/requirements.txt "$statistics/requirements.txt"; then
	/usr/bin/python3 -m venv --clear "$statistics"
	"$statistics/bin/pip" install --quiet --no-compile --requirement evidence/query/testdata/requirements.txt
	cp evidence/query/testdata/requirements.txt "$statistics/"
fi
# Following the libraries' own sources would take a minute.
"$statistics/bin/mypy" --strict --no-site-packages --ignore-missing-imports --cache-dir "$statistics/mypy" \
	evidence/query/testdata/*.py evidence/query/internal/engine/testdata/*.py
