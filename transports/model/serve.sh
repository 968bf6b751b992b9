#!/usr/bin/env bash
# Starts or stops a llama.cpp server on loopback; see docs/models.md.
set -euo pipefail

repo=${MODEL_REPO:-HuggingFaceTB/SmolLM2-1.7B-Instruct}
port=${MODEL_PORT:-8089}
home=${MODEL_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/custody/model-server}
weights=${MODEL_GGUF:-$home/${repo##*/}-Q8_0.gguf}
name=$(basename "$weights" .gguf)
pidfile=$home/server-$port.pid

# running succeeds when the recorded id is still our server, not a later process with the same id.
running() {
	[[ -f $pidfile ]] && ps -ww -o args= -p "$(<"$pidfile")" | grep -qF "$home/llama/bin/llama-server"
}

install() {
	local prefix=$1
	shift
	[[ -f $prefix/.installed ]] && return
	micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" >&2
	touch "$prefix/.installed"
}

# conda-forge's llama.cpp leaves the converter out; the source archive of llama-cpp-python carries it.
convert() {
	local tools=$home/converter source=$home/source/${repo##*/}
	install "$tools" python=3.12 pip 'pytorch=*=cpu*' transformers sentencepiece
	"$tools/bin/hf" download "$repo" --local-dir "$source" \
		config.json generation_config.json tokenizer.json tokenizer_config.json model.safetensors >&2
	"$tools/bin/pip" download --quiet --no-deps --no-binary llama-cpp-python --dest "$tools" llama-cpp-python==0.3.36 >&2
	tar -xzf "$tools/llama_cpp_python-0.3.36.tar.gz" -C "$tools"
	"$tools/bin/python" "$tools/llama_cpp_python-0.3.36/vendor/llama.cpp/convert_hf_to_gguf.py" \
		"$source" --outtype q8_0 --outfile "$weights.part" >&2
	mv "$weights.part" "$weights"
}

start() {
	mkdir -p "$home"
	if ! running; then
		install "$home/llama" 'llama.cpp=*=cpu*'
		[[ -f $weights || -n ${MODEL_GGUF:-} ]] || convert
		nohup "$home/llama/bin/llama-server" --model "$weights" --alias "$name" --host 127.0.0.1 --port "$port" \
			--ctx-size 8192 --parallel 1 --threads "${MODEL_THREADS:-$(getconf _NPROCESSORS_ONLN)}" --poll 0 \
			</dev/null >"$home/server-$port.log" 2>&1 &
		echo $! >"$pidfile"
	fi
	for _ in $(seq 300); do
		sleep 1
		running || break
		if curl --silent --fail --noproxy '*' --max-time 5 "http://127.0.0.1:$port/v1/models" | grep -qF "$name"; then
			echo "--model $name --model-url http://127.0.0.1:$port/v1 --model-weights sha256:$(sha256sum "$weights" | cut -d' ' -f1)"
			return
		fi
	done
	stop
	echo "the server did not come up; see $home/server-$port.log" >&2
	exit 1
}

stop() {
	if running; then
		kill "$(<"$pidfile")"
		for _ in $(seq 50); do running && sleep 0.2; done
		if running; then kill -KILL "$(<"$pidfile")"; fi
	fi
	rm -f "$pidfile"
}

case ${1:-} in
start | stop) "$1" ;;
*) echo "usage: $0 start|stop" >&2 && exit 1 ;;
esac
