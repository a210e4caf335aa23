# No GPU: all three agents share one small model on llama.cpp. For trying marsql out.

x-sharing: &sharing
  environment:
    MARSQL_ENGINES__DEFAULT__URLS: http://generation-engine:8000
    MARSQL_ENGINES__DEFAULT__STYLE: guided # a small model does not follow the tags unaided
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
    image: ghcr.io/ggml-org/llama.cpp:${LLAMA_TAG:-server}
    user: "10001:10001"
    entrypoint: [/app/llama-server]
    command:
      - --hf-repo
      - ${CPU_MODEL:-Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF:Q8_0}
      - --api-key-file
      - /secrets/engine-key/value
    environment: !override
      HOME: /models
      HF_TOKEN: ${HF_TOKEN:-}
      LLAMA_ARG_HOST: 0.0.0.0
      LLAMA_ARG_PORT: 8000
      LLAMA_ARG_N_PARALLEL: 4
      LLAMA_ARG_CTX_SIZE: 32768 # 8,192 tokens for each call
    volumes: !override
      - engine-key:/secrets/engine-key:ro
      - cpu-models:/models
    networks: !reset null # it has none of vLLM's metrics
    deploy: !reset null

  grounding-engine: !reset null
  validation-engine: !reset null

volumes:
  cpu-models:
