#!/usr/bin/env bash
# Captures the frozen trials that ../v2 lacks, and forges copies of them. It never replaces one.
# Needs JULIET_DIR, the scanners' images of `make images`, bin/custody, gcc, python3, jq and zstd.
set -euo pipefail
export LC_ALL=C
here=$(realpath "$(dirname "$0")")
frozen=$here/../v2 root=$here/../../..
PATH=$root/bin:$PATH
work=$(mktemp -d)
cp -R "$here/." "$work"
cd "$work"

# One file server stands in for a model's API and for a service's health check.
mkdir -p site/v1
echo '{"data":[{"id":"stand-in"}]}' >site/v1/models
python3 -u -m http.server --bind 127.0.0.1 --directory site 0 >server.log 2>&1 &
trap "kill $!; rm -rf '$work'" EXIT
until server=$(grep -om1 'http://127.0.0.1:[0-9]*' server.log); do sleep 0.1; done

# unfinished COMMAND... requires the exit code of incomplete evidence.
unfinished() { "$@" && false || test $? = 2; }

# keep NAME [EXPORT FLAGS] freezes the trial of that ID or folder.
keep() {
	local name=${1##*/} facts
	[[ ! -e $frozen/$name.custody ]] || return 0
	custody export "$@" --out "$frozen/$name.custody" || test $? = 2
	facts=$(tar -xOf "$frozen/$name.custody" trial/plan.json trial/receipt.json | jq -rs '"\(.[0].workflow) \(.[1].status)"')
	echo "$name.custody $facts $(custody verify --json "$frozen/$name.custody" | jq -r .receipt)" >>"$frozen/expected.txt"
}

digest() { sha256sum <"$1" | cut -d' ' -f1; }

# forge NAME SUFFIX receipt|owners|packet EDIT REASON applies a sed script to the receipt, the owners or the packets,
# or with "shell" runs EDIT in the trial, and repairs every digest. The bundle has no journal or signature that would give it away.
forge() (
	out=$frozen/$1-$2.custody
	[[ ! -e $out ]] || exit 0
	mkdir "forged-$1-$2"
	tar -C "forged-$1-$2" -xf "$frozen/$1.custody" trial
	cd "forged-$1-$2/trial"
	chmod -R u+w .
	if [[ $3 == shell ]]; then
		eval "$4"
	elif [[ $3 != packet ]]; then
		find . -path "./$3*" -type f -exec sed -Ei "$4" {} +
	else
		for packet in packets/sha256/*; do
			zstd -dc <"$packet" | sed -E "$4" >../text
			! zstd -dc <"$packet" | cmp -s - ../text || continue
			zstd -q --rm ../text
			rm "$packet"
			mv ../text.zst "packets/sha256/$(digest ../text.zst)"
		done
	fi
	files=$(find . -type f ! -name receipt.json ! -name COMPLETE -printf '%P\n' | sort | while read -r file; do
		printf '{"digest":"sha256:%s","path":"%s","size":%d},' "$(digest "$file")" "$file" "$(stat -c %s "$file")"
	done)
	sed -Ei "s|\"files\":\[[^]]*\]|\"files\":[${files%,}]|" receipt.json
	[[ ! -e COMPLETE ]] || echo "sha256:$(digest receipt.json)" >COMPLETE
	printf '{"files":[],"inputs":false,"receipt":"sha256:%s","schema":"custody/bundle/v1"}\n' "$(digest receipt.json)" >../bundle.json
	{ echo bundle.json && find . -type f -printf 'trial/%P\n' | sort; } |
		tar -C .. --format=ustar --blocking-factor=1 --mtime=@0 --owner=0 --group=0 --numeric-owner -cf "$out" -T -
	echo "$1-$2.custody $(jq -r .workflow plan.json) invalid $5" >>"$frozen/expected.txt"
)

disagrees='disagrees with the raw records'
# A receipt that counts ten times as much of a metric.
forge_metric() { forge "$1" metric receipt "s/(\"metrics\":.*\"$2\":[1-9])/\10/" "at \"/metrics/$2\""; }

custody keygen
custody run command.toml --trial command
custody sign command --key custody.key
keep command --with-inputs
forge_metric command passed
forge command output packet 's/"stdout":"3.2 m/"stdout":"3.14 m/' "$disagrees"
forge command spelling packet 's/"stdout":"3/"stdout":"\\u0033/' 'not spelt canonically'
forge command limit packet '/"end":"output_limit"/s/"stdout":"/&more/' "more than the plan's output limit"

custody run outputs.toml --trial outputs
keep outputs
forge_metric outputs role.job.loss.unreadable
forge outputs size packet 's/("path":"big.bin","digest":"[^"]+","size":)/\19/' 'has 70000 bytes'
forge outputs missing packet 's/\{"path":"figs\/a.txt"[^}]*\},//' 'says nothing of its output'
forge outputs unreadable packet 's/loss: nan/loss: 0.1/' "$disagrees"

custody run attempts.toml --trial attempts
custody run --retry attempts --status timeout --timeout 1m --trial retried
printf '[[role]]\nname = "third"\nrun = ["true"]\n' >>attempts.toml
custody run attempts.toml --reuse retried --trial reused
keep retried
keep reused
forge retried label receipt 's/,"retried"//' "$disagrees"
forge_metric retried superseded
forge reused attempt shell 'for packet in packets/sha256/*; do if zstd -dc <$packet | grep -q "\"end\":\"timeout\""; then rm $packet; fi; done' "$disagrees"

custody run stage.toml --trial stage
keep stage

custody run timing.toml --trial timing
keep timing
forge timing elapsed packet '3,$s/"elapsed_ns":[0-9]+/"elapsed_ns":1/' "$disagrees"

custody run slow.toml --trial interrupted --jobs 1 &
until [[ $(find .custody -path '*/interrupted/owners/*' | wc -l) == 2 ]]; do sleep 0.1; done
kill -KILL $!
wait $! || true
unfinished custody run --trial interrupted
custody run --continue-from interrupted --trial continued
keep interrupted
keep continued
forge interrupted gap receipt 's/"unobserved":\[[^]]*\]/"unobserved":[]/' "$disagrees"
forge continued label receipt 's/,"reused"//' "$disagrees"
forge continued origin owners "s/(\"from\":\{\"plan\":\"sha256:)\w+/\1$(digest timing.toml)/" "$disagrees"

custody run recorder.toml --trial recorder --model-url "$server/v1" --model-min-memory 0
keep recorder
forge recorder calls receipt 's/"calls":2/"calls":1/' 'at "/models/calls"'
forge recorder log packet '3s/,"calls":\{.*\}\}$/}/' 'model calls'

# A part of the suite, since a plan gives a reason for each case that it leaves out.
mkdir -p juliet/testcases
cp -R "${JULIET_DIR:?name your copy of the Juliet suite}"/{testcasesupport,LICENSE} juliet
(cd "$JULIET_DIR" && find testcases -type f -regextype posix-extended \
	-regex '.*/CWE(190.*__unsigned_int_fscanf_(add|square)|416.*__(malloc_free|new_delete)_int)_(01|12|51[ab])\.c(pp)?' |
	xargs cp --parents -t "$work/juliet")
custody run juliet-uint32-add-v1 --trial juliet-pair --image host --source juliet=juliet
custody run juliet-arithmetic-v1 --trial juliet-arithmetic --image host --source juliet=juliet
custody run sanitizer.toml --trial juliet-sanitizer --source juliet=juliet
for trial in juliet-pair juliet-arithmetic juliet-sanitizer; do keep $trial; done
forge juliet-pair output packet 's/"stdout":"1\\n"/"stdout":"2\\n"/' "$disagrees"
forge_metric juliet-arithmetic expected
forge juliet-sanitizer report packet 's/heap-use-after-free/stack-use-after-return/g' "$disagrees"

custody run analyser.toml --trial juliet-analyser --source juliet=juliet
keep juliet-analyser
forge juliet-analyser report packet 's/analyzer-use-after-free/analyzer-malloc-leak/g' "$disagrees"

commit() { git -C repo add . && git -C repo -c user.name=test -c user.email=test@example.org commit -qm "$1"; }
git init -q repo
commit first
custody audit repo --trial audit-tools --config models.toml --model scripted --reviewer second --tool-steps 2 --samples 1
custody audit accept audit-tools app.py:20 --reason 'Only staff reach it' --expires 2999-06-30 --accepted accepted.toml
echo 'example-labels==1.2' >repo/requirements.txt
commit second
custody audit repo --trial audit-scanners --baseline audit-tools --accepted accepted.toml --patches fixes/patches.toml \
	--semgrep --semgrep-image semgrep --osv-db "$root/recipes/audit/testdata/osv" --osv-image osv --import sbom.json
keep audit-tools
keep audit-scanners
forge audit-tools answer packet '3,$s/if not allowed/if not invented/' 'nothing in the plan asks for its unit'
forge_metric audit-scanners fixed_verified

# A paper, and one whose stored value was changed.
if [[ ! -e $frozen/papers ]]; then
	mkdir "$frozen/papers" paper
	custody export claims.toml --out "$frozen/papers/supported.custody"
	tar -C paper -xf "$frozen/papers/supported.custody"
	sed -Ei 's/"passed": ?"/&1/' paper/paper.json
	tar -tf "$frozen/papers/supported.custody" |
		tar -C paper --format=ustar --blocking-factor=1 --mtime=@0 --owner=0 --group=0 --numeric-owner -cf "$frozen/papers/stale.custody" -T -
fi
