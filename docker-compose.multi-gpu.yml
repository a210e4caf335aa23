# Four cards of 24 GB or more, an engine on each. Generation does most of the work and gets two.

x-generation: &generation
  command:
    - ${GENERATION_MODEL:-Yanghl0526/Qwen-SQL-7B-bird_5turns_80step}
    - --gpu-memory-utilization=${GENERATION_SHARE:-0.92}
    - --max-model-len=${CONTEXT_TOKENS:-32768}
    - --enable-prompt-tokens-details

x-at-once: &at-once
  depends_on: !override
    init: {condition: service_completed_successfully}

services:
  generation:
    environment:
      # A URL for each engine, so that a question stays with the one that has cached its prompt.
      MARSQL_ENGINES__DEFAULT__URLS: http://generation-engine:8000,http://generation-engine-2:8000
    depends_on:
      generation-engine-2: {condition: service_healthy}

  generation-engine: *generation

  generation-engine-2:
    <<: *generation
    extends: {file: docker-compose.yml, service: generation-engine}
    deploy:
      resources:
        reservations:
          devices: !override
            - {driver: nvidia, device_ids: ["${SECOND_GPU:-1}"], capabilities: [gpu]}

  grounding-engine:
    <<: *at-once
    command:
      - ${GROUNDING_MODEL:-Qwen/Qwen2.5-Coder-7B-Instruct}
      - --gpu-memory-utilization=${GROUNDING_SHARE:-0.92}
      - --max-model-len=16384
      - --enable-prompt-tokens-details
    deploy:
      resources:
        reservations:
          devices: !override
            - {driver: nvidia, device_ids: ["${GROUNDING_GPU:-2}"], capabilities: [gpu]}

  validation-engine:
    <<: *at-once
    command:
      - ${VALIDATION_MODEL:-Qwen/Qwen2.5-Coder-7B-Instruct}
      - --gpu-memory-utilization=${VALIDATION_SHARE:-0.92}
      - --max-model-len=16384
      - --enable-prompt-tokens-details
    deploy:
      resources:
        reservations:
          devices: !override
            - {driver: nvidia, device_ids: ["${VALIDATION_GPU:-3}"], capabilities: [gpu]}
