#!/bin/sh
# Serves SmolLM2-135M-Instruct on loopback for the tests marked `server`.
#
#   .ci/llama-server.sh SCRATCH PYTHON PORT &
#   JURAT_TEST_SERVER=http://127.0.0.1:PORT pytest -m server
#
# PYTHON needs the [local] and [dev] extras. The server is ready when /health answers 200. This process
# becomes the server, so killing it stops the server. The key guards nothing: it lets a test be refused.
set -eu

if [ $# -ne 3 ]; then
    echo "usage: $0 SCRATCH PYTHON PORT" >&2
    exit 2
fi
scratch=$1 python=$2 port=$3
mkdir -p "$scratch"

if ! server=$(command -v llama-server); then
    server=$scratch/llama/bin/llama-server
    if [ ! -x "$server" ]; then
        micromamba create --yes --quiet --prefix "$scratch/llama" \
            --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
    fi
fi

model=$scratch/smollm2.gguf
if [ ! -f "$model" ]; then
    "$python" "$(dirname "$0")/../tests/support/make_gguf.py" "$model"
fi

exec "$server" --model "$model" --alias smollm2 --host 127.0.0.1 --port "$port" --api-key key-for-tests \
    --ctx-size 4096 --parallel 2 --threads 1 --jinja --offline
