#!/bin/sh
# The entry point of every vLLM engine. Its arguments are the model, then flags of its own.
set -eu

# In a variable, where `ps` does not show it. With an empty key vLLM would let everyone in.
VLLM_API_KEY=$(cat "$ENGINE_KEY_FILE")
export VLLM_API_KEY="${VLLM_API_KEY:?$ENGINE_KEY_FILE is empty}"

model=$1
shift

# `--generation-config vllm` keeps a model's own defaults, such as a repetition penalty, out of
# our sampling. 256 sequences is as many calls as an agent sends at once.
exec vllm serve "$model" \
    --port 8000 \
    --dtype bfloat16 \
    --enable-prefix-caching \
    --generation-config vllm \
    --max-num-seqs 256 \
    --disable-uvicorn-access-log \
    "$@"
