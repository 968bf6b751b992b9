#!/usr/bin/env bash
# Makes evidence/published/juliet-study again. Usage: juliet-study.sh CUSTODY SUITE WORK
# WORK holds the ledger and the signing key; with the same one, a run that was stopped goes on.
set -euo pipefail
custody=$(realpath "$1") suite=$(realpath "$2")
study=$(realpath "$(dirname "$0")/../../evidence/published/juliet-study")
cd "$3"

sed '/^# Added later/,$d' "$study/recipe.toml" >first.toml
cp "$study/recipe.toml" all.toml
"$custody" run first.toml --trial two-tools --source "juliet=$suite"
"$custody" run all.toml --trial six-tools --source "juliet=$suite" --reuse two-tools
last=six-tools
timeouts=$("$custody" query $last --format csv --sql "select count(*) from runs where status = 'timeout'" | tail -n 1)
if ((timeouts > 0)); then
	"$custody" run --retry $last --trial retried --source "juliet=$suite" --status timeout --timeout 10m
	last=retried
fi

[[ -f custody.key ]] || "$custody" keygen
"$custody" sign $last --key custody.key
rm -f study.custody paper.custody
"$custody" export $last --out study.custody
cp "$study/claims.toml" "$study/paper.tex" .
"$custody" claims claims.toml --pin >/dev/null
"$custody" export claims.toml --out paper.custody

# The paper is set from the bundle alone, as a reader would set it.
"$custody" claims paper.custody --key custody.pub --out numbers.tex --assets assets
for _ in references pages; do
	pdflatex -halt-on-error -interaction=batchmode -no-shell-escape paper.tex
done
cp paper.custody paper.pdf claims.toml custody.pub "$study"
