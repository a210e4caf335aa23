# One 24 GB card holds one 7B model, so all three agents share the generation engine.

x-sharing: &sharing
  environment:
    MARSQL_ENGINES__DEFAULT__URLS: http://generation-engine:8000
    MARSQL_ENGINES__DEFAULT__STYLE: chat # the checkpoint's own style is for generation
  depends_on: !override
    sandbox: {condition: service_healthy}
    generation-engine: {condition: service_healthy}

services:
  grounding: *sharing
  validation: *sharing

  generation-engine:
    command:
      - ${GENERATION_MODEL:-Yanghl0526/Qwen-SQL-7B-bird_5turns_80step}
      - --gpu-memory-utilization=${GENERATION_SHARE:-0.92}
      - --max-model-len=${CONTEXT_TOKENS:-16384}
      - --enable-prompt-tokens-details
      - --max-num-seqs=64

  grounding-engine: !reset null
  validation-engine: !reset null
