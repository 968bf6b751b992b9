#!/usr/bin/env bash
# Captures the frozen trials that ../v1 lacks, and forges copies of them. It never replaces one.
# Needs JULIET_DIR, the images of `make images`, bin/custody, python3 and zstd.
set -euo pipefail
export LC_ALL=C
here=$(realpath "$(dirname "$0")")
frozen=$here/../v1 root=$here/../../..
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
# and repairs every digest. The bundle has no journal or signature that would give it away.
forge() (
	out=$frozen/$1-$2.custody
	[[ ! -e $out ]] || exit 0
	mkdir "forged-$1-$2"
	tar -C "forged-$1-$2" -xf "$frozen/$1.custody" trial
	cd "forged-$1-$2/trial"
	chmod -R u+w .
	if [[ $3 != packet ]]; then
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
custody plan command.toml --trial command
custody sign command --key custody.key
custody run --trial command
custody sign command --key custody.key
[[ -e $frozen/command.custody ]] || cp custody.pub "$frozen/command.pub"
keep command --with-inputs
forge_metric command passed
forge command output packet 's/"stdout":"3.2 m/"stdout":"3.14 m/' "$disagrees"
forge command spelling packet 's/"stdout":"3/"stdout":"\\u0033/' 'not spelt canonically'
forge command limit packet '/"end":"output_limit"/s/"stdout":"/&more/' "more than the plan's output limit"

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
forge continued origin owners "s/(\"from\":\{\"plan\":\"sha256:)\w+/\1$(digest timing.toml)/" 'under another plan'

custody run recorder.toml --trial recorder --model-url "$server/v1" --model-min-memory 0
keep recorder
forge recorder request packet 's/"request":"hello"/"request":"other"/' 'model call'

# A part of the suite, since a plan gives a reason for each case that it leaves out.
mkdir -p juliet/testcases
cp -R "${JULIET_DIR:?name your copy of the Juliet suite}"/{testcasesupport,LICENSE} juliet
(cd "$JULIET_DIR" && find testcases -type f -regextype posix-extended \
	-regex '.*/CWE(190.*__unsigned_int_fscanf_(add|square)|416.*__(malloc_free|new_delete)_int)_(01|12|51[ab])\.c(pp)?' |
	xargs cp --parents -t "$work/juliet")
custody run juliet-uint32-add-v1 --trial juliet-pair --image gcc --source juliet=juliet
custody run juliet-arithmetic-v1 --trial juliet-arithmetic --image gcc --source juliet=juliet
custody run sanitizer.toml --trial juliet-sanitizer --source juliet=juliet
for trial in juliet-pair juliet-arithmetic juliet-sanitizer; do keep $trial; done
forge juliet-pair output packet 's/"stdout":"1\\n"/"stdout":"2\\n"/' "$disagrees"
forge_metric juliet-arithmetic expected
forge juliet-sanitizer report packet 's/heap-use-after-free/stack-use-after-return/g' "$disagrees"

keep "$root/evidence/published/audit-sample"
forge audit-sample prompt packet '2s/parcels/packets/' 'another request'

commit() { git -C repo add . && git -C repo -c user.name=test -c user.email=test@example.org commit -qm "$1"; }
git init -q repo
commit first
custody audit repo --trial audit-tools --config models.toml --model scripted --reviewer second --tool-steps 2 --samples 1
custody audit accept audit-tools app.py:20 --reason 'Only staff reach it' --expires 2999-06-30 --accepted accepted.toml
echo 'example-labels==1.2' >repo/requirements.txt
commit second
custody audit repo --trial audit-scanners --baseline audit-tools --accepted accepted.toml --patches fixes/patches.toml \
	--semgrep --semgrep-image semgrep --osv-db "$root/recipes/audit/testdata/osv" --osv-image osv --import sbom.json
custody audit surface repo --trial audit-surface
printf 'commit = "%s"\nhealth = "%s/v1/models"\n' "$(git -C repo rev-parse HEAD)" "$server" >>deployments.toml
custody audit impact "$root"/recipes/audit/testdata/osv/*.json --deployments deployments.toml --trial audit-impact
custody audit deployed repo --fix "$(git -C repo rev-parse HEAD)" --deployments deployments.toml --trial audit-deployed
for trial in audit-{tools,scanners,surface,impact,deployed}; do keep $trial; done
forge audit-tools answer packet '3,$s/if not allowed/if not invented/' 'nothing in the plan asks for its unit'
forge_metric audit-scanners fixed_verified
forge_metric audit-surface routes
forge_metric audit-impact affected
forge audit-deployed health packet '3s/"status":200/"status":503/' "$disagrees"
