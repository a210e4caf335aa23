#!/bin/bash
# The entry point of Ray's nodes. Its arguments are flags of `ray start`.
set -euo pipefail

# Without this file Ray asks the clouds' metadata addresses where it is, even with usage stats off.
echo '{}' >"$HOME/ray_bootstrap_config.yaml"

# Compose gives every replica the same cards, which Ray would count once for each. So a worker
# keeps only those whose file it can lock. Ray inherits the locks, and they end with it.
claim_cards() {
    local cards card lock turn claimed=()
    cards=${CARDS:-$(nvidia-smi --query-gpu=index --format=csv,noheader)}
    exec {turn}>"$CARD_LOCKS/turn"
    flock "$turn"
    for card in ${cards//,/ }; do
        if [[ ! $card =~ ^[0-9]+$ ]]; then
            echo "TRAINING_GPUS lists cards by index, such as 0,1; it has $card." >&2
            exit 2
        fi
        exec {lock}>"$CARD_LOCKS/$card"
        if flock --nonblock "$lock"; then claimed+=("$card"); fi
        if [[ ${#claimed[@]} == "${CARDS_EACH:-all}" ]]; then break; fi
    done
    exec {turn}>&-
    if ((${#claimed[@]} < ${CARDS_EACH:-1})); then
        echo "Too few cards are free. Run fewer workers, or set a lower GPUS_PER_WORKER." >&2
        exit 1
    fi
    # In the order of nvidia-smi's indexes.
    CUDA_VISIBLE_DEVICES=$(IFS=, && echo "${claimed[*]}")
    export CUDA_VISIBLE_DEVICES CUDA_DEVICE_ORDER=PCI_BUS_ID
}

if [[ -n ${CARD_LOCKS:-} ]]; then claim_cards; fi

exec ray start --block --disable-usage-stats --metrics-export-port=8080 "$@"
