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

python3 -u server.py >server.log 2>&1 &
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

# listing [TESTS OF FIND] prints the files here as a receipt lists them.
listing() {
	find . -type f "$@" -printf '%P\n' | sort | while read -r file; do
		printf '{"digest":"sha256:%s","path":"%s","size":%d}' "$(digest "$file")" "$file" "$(stat -c %s "$file")"
	done | jq -cs .
}

# archive OUT writes a tar of the files that standard input names.
archive() { tar --format=ustar --blocking-factor=1 --mtime=@0 --owner=0 --group=0 --numeric-owner -cf "$1" -T -; }

# forge NAME SUFFIX receipt|owners|packet EDIT REASON applies a sed script to the receipt, the owners or the packets,
# or with "shell" runs EDIT in the trial, and repairs every digest. The bundle has no journal or signature that would give it away.
forge() (
	out=$frozen/$1-$2.custody
	[[ ! -e $out ]] || exit 0
	mkdir "forged-$1-$2"
	tar -C "forged-$1-$2" -xf "$frozen/$1.custody" --anchored --exclude=journal --exclude=signatures --exclude=inputs
	chmod -R u+w "forged-$1-$2"
	cd "forged-$1-$2/trial"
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
	sed -Ei "s|\"files\":\[[^]]*\]|\"files\":$(listing ! -name receipt.json ! -name COMPLETE)|" receipt.json
	receipt=sha256:$(digest receipt.json)
	[[ ! -e COMPLETE ]] || echo "$receipt" >COMPLETE
	cd ..
	rm bundle.json
	files=$(listing ! -path './trial/*')
	printf '{"files":%s,"inputs":false,"receipt":"%s","schema":"custody/bundle/v1"}\n' "$files" "$receipt" >bundle.json
	find . -type f -printf '%P\n' | sort | archive "$out"
	echo "$1-$2.custody $(jq -r .workflow trial/plan.json) invalid $5" >>"$frozen/expected.txt"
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

sed -i 's/name = "quick",/& expect.stdout = "",/' attempts.toml
custody run attempts.toml --reuse reused --trial rejudged
keep rejudged
forge rejudged label receipt 's/,"rejudged"//' "$disagrees"

custody run stage.toml --trial stage
keep stage
forge stage unnamed shell "sed -Ei 's|/v2|/v1|; s|,\"upstream\":.*|}|' trial.json" 'comes from another trial'
# The forged stage names, and carries, a true trial of the same recipe that made other bytes.
sed -i 's/echo a >/echo b >/' outputs.toml
custody run outputs.toml --trial other
custody export other --out other.custody
other=$(tar -xOf other.custody trial/receipt.json | sha256sum | cut -d' ' -f1)
forge stage bytes shell '
	rm ../upstream/*
	cp "$work/other.custody" "../upstream/$other.custody"
	reference=$(tar -xOf "$work/other.custody" trial/trial.json | jq -c "{plan, receipt: \"sha256:$other\", trial}")
	sed -Ei "s|\"figures\":\{[^}]*\}|\"figures\":$reference|" trial.json' 'not the bytes that plan.json pins'

# A static program needs nothing of the host, so its pack is small.
gcc -nostdlib -static -s -Wl,-z,noseparate-code -o exit exit.s
custody run packed.toml --trial packed
custody pack packed --name frozen
keep packed --with-inputs --with-image
forge packed note shell "sed -Ei 's/(\"receipt\":\"sha256:)\w+/\1$other/' ../pack/pack.json" 'the pack of another trial'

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

custody run asking.toml --trial asked --model-url "$server/v1" --model-min-memory 0
sed -i 's/2027-01-01/2027-01-02/' asking.toml
custody run asking.toml --trial adopted --reuse asked --model-url "$server/v1" --model-min-memory 0
custody run asking.toml --trial replayed --model-replay asked
keep adopted
keep replayed
forge adopted calls receipt 's/"models":\{"adopted":1/&0/' 'at "/models/adopted"'
forge replayed label receipt 's/,"loosely-replayed"//' "$disagrees"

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

# forge_paper NAME EDIT runs EDIT among the files of the supported paper.
forge_paper() (
	[[ ! -e $frozen/papers/$1.custody ]] || exit 0
	mkdir "paper-$1"
	cd "paper-$1"
	tar -xf "$frozen/papers/supported.custody"
	chmod -R u+w .
	eval "$2"
	tar -tf "$frozen/papers/supported.custody" | archive "$frozen/papers/$1.custody"
)

mkdir -p "$frozen/papers"
[[ -e $frozen/papers/supported.custody ]] || custody export claims.toml --out "$frozen/papers/supported.custody"
forge_paper stale 'sed -Ei "s/\"passed\": ?\"/&1/" paper.json'
forge_paper stale-table 'sed -i "\$d" data/roles.csv'
forge_paper swapped 'cp evidence/attempts.custody evidence/timing.custody'
