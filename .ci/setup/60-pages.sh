# shellcheck shell=bash
# axe-core examines each kind of page in Chromium, and TypeScript checks the types of the pages' script.
command -v npm >/dev/null || apt_install npm
page_tools=$CI_TOOLS/axe-4.14.1-typescript-5.9.3
[[ -x $page_tools/node_modules/.bin/tsc ]] ||
	npm install --prefix "$page_tools" --no-audit --no-fund --ignore-scripts --loglevel=error axe-core@4.14.1 typescript@5.9.3
export CUSTODY_TEST_AXE=$page_tools/node_modules/axe-core/axe.min.js
"$page_tools/node_modules/.bin/tsc" --project evidence/report/script
