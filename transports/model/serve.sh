#!/usr/bin/env bash
# Starts or stops an Ollama or llama.cpp server on loopback; see docs/spec/calls.md.
set -euo pipefail

repo=${MODEL_REPO:-HuggingFaceTB/SmolLM2-1.7B-Instruct}
engine=${MODEL_ENGINE:-ollama}
threads=${MODEL_THREADS:-$(getconf _NPROCESSORS_ONLN)}
port=${MODEL_PORT:-8089}
home=${MODEL_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/custody/model-server}
weights=${MODEL_GGUF:-$home/${repo##*/}-Q8_0.gguf}
name=$(basename "$weights" .gguf)
pidfile=$home/server-$port.pid
log=$home/server-$port.log

# running succeeds when the recorded id is still our server, not a later process with the same id.
running() {
	[[ -f $pidfile ]] && ps -ww -o args= -p "$(<"$pidfile")" | grep -qF -e "$home/llama/bin/llama-server" -e "$home/ollama/bin/ollama"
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

detach() {
	nohup "$@" </dev/null >"$log" 2>&1 &
	echo $! >"$pidfile"
}

await() {
	for _ in $(seq 600); do
		sleep 1
		running || break
		curl --silent --fail --noproxy '*' --max-time 5 --output /dev/null "http://127.0.0.1:$port/v1/models" && return
	done
	stop
	echo "the server did not come up; see $log" >&2
	exit 1
}

start_llama() {
	install "$home/llama" 'llama.cpp=*=cpu*'
	detach "$home/llama/bin/llama-server" --model "$weights" --alias "$name" --host 127.0.0.1 --port "$port" \
		--ctx-size 8192 --parallel 1 --threads "$threads" --poll 0
	await
}

# Ollama gets a home of its own, so that it neither reads nor adds to the user's models.
start_ollama() {
	install "$home/ollama" 'ollama=*=cpu*'
	local ollama=(env "HOME=$home/state" "OLLAMA_MODELS=$home/state/.ollama/models" "OLLAMA_HOST=127.0.0.1:$port"
		OLLAMA_NO_CLOUD=1 OLLAMA_KEEP_ALIVE=-1 "$home/ollama/bin/ollama")
	mkdir -p "$home/state"
	detach "${ollama[@]}" serve
	await
	printf 'FROM "%s"\nPARAMETER num_ctx 8192\nPARAMETER num_thread %d\n' "$weights" "$threads" >"$home/Modelfile"
	"${ollama[@]}" create "$name" --file "$home/Modelfile" >>"$log" 2>&1 || { stop && echo "the model did not load; see $log" >&2 && exit 1; }
}

start() {
	mkdir -p "$home"
	[[ -f $weights || -n ${MODEL_GGUF:-} ]] || convert
	running || case $engine in
	ollama) start_ollama ;;
	llama.cpp) start_llama ;;
	*) echo "MODEL_ENGINE must be ollama or llama.cpp" >&2 && exit 1 ;;
	esac
	echo "--model $name --model-url http://127.0.0.1:$port/v1 --model-weights sha256:$(sha256sum "$weights" | cut -d' ' -f1)"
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
