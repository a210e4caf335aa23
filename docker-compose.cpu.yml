# No GPU: all three agents share one small model on vLLM's CPU image. For trying marsql out.

x-sharing: &sharing
  environment:
    MARSQL_ENGINES__DEFAULT__URLS: http://generation-engine:8000
    MARSQL_ENGINES__DEFAULT__STYLE: guided # a small model does not follow the tags unaided
    MARSQL_ENGINES__DEFAULT__EXTRA_BODY: '{"seed": null}' # seeds can crash the CPU backend
  depends_on: !override
    sandbox: {condition: service_healthy}
    generation-engine: {condition: service_healthy}

services:
  init:
    volumes:
      - cpu-models:/var/lib/marsql # mounted here first, which makes it our user's

  orchestrator:
    environment:
      MARSQL_PIPELINE__TRAJECTORIES: 4
      MARSQL_LIMITS__QUESTIONS: 1
      MARSQL_LIMITS__QUESTION_TIMEOUT_S: 600

  grounding: *sharing
  generation: *sharing
  validation: *sharing

  generation-engine:
    image: vllm/vllm-openai-cpu:v0.29.0
    user: "10001:10001"
    command:
      - ${CPU_MODEL:-Qwen/Qwen2.5-Coder-1.5B-Instruct}
      - --dtype=float32 # bfloat16 is several times slower on a CPU with no support for it
      - --enforce-eager
      - --max-model-len=8192
      - --enable-prompt-tokens-details
      - --max-num-seqs=16
    environment:
      HOME: /models
      VLLM_CPU_KVCACHE_SPACE: 2 # GiB, beside 6 GiB of weights
    volumes: !override
      - ./deploy/serve-vllm.sh:/serve-vllm.sh:ro
      - engine-key:/secrets/engine-key:ro
      - cpu-models:/models
      - ${RUNS_DIR:-runs}:/runs:ro
    deploy: !reset null

  grounding-engine: !reset null
  validation-engine: !reset null

volumes:
  cpu-models:
