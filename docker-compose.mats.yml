# The recipe `mats` on one card of 40 GB or more, with an engine for each of its four roles.
# A role of another recipe takes its service's default engine, which is one of the 3B models.

x-engine: &engine
  extends: {file: docker-compose.yml, service: generation-engine}

x-healthy: &healthy
  condition: service_healthy

services:
  orchestrator:
    environment:
      MARSQL_PIPELINE__RECIPE: mats

  grounding:
    environment:
      MARSQL_PIPELINE__RECIPE: mats # which grounds with the ranker
      MARSQL_ENGINES__DEFAULT__URLS: http://planner-engine:8000
    depends_on: !override {sandbox: *healthy, planner-engine: *healthy}

  generation:
    environment:
      MARSQL_PIPELINE__RECIPE: mats # so that /readyz tries both engines
      MARSQL_ENGINES__DEFAULT__URLS: http://planner-engine:8000
      MARSQL_AGENTS__PLANNER__ENGINE: planner
      MARSQL_ENGINES__PLANNER__URLS: http://planner-engine:8000
      MARSQL_ENGINES__PLANNER__API_KEY_FILE: &key /secrets/engine-key/value
      MARSQL_AGENTS__FIXER__ENGINE: fixer
      MARSQL_ENGINES__FIXER__URLS: http://fixer-engine:8000
      MARSQL_ENGINES__FIXER__API_KEY_FILE: *key
    depends_on: !override {sandbox: *healthy, planner-engine: *healthy, fixer-engine: *healthy}

  validation:
    environment:
      MARSQL_PIPELINE__RECIPE: mats # so that /readyz tries both engines
      MARSQL_ENGINES__DEFAULT__URLS: http://selector-engine:8000
      MARSQL_AGENTS__CRITIC__ENGINE: critic
      MARSQL_ENGINES__CRITIC__URLS: http://critic-engine:8000
      MARSQL_ENGINES__CRITIC__API_KEY_FILE: *key
      MARSQL_AGENTS__SELECTOR__ENGINE: selector
      MARSQL_ENGINES__SELECTOR__URLS: http://selector-engine:8000
      MARSQL_ENGINES__SELECTOR__API_KEY_FILE: *key
    depends_on: !override {critic-engine: *healthy, selector-engine: *healthy}

  # They share the card, so they start in turn.
  planner-engine:
    <<: *engine
    command:
      - ${PLANNER_MODEL:-Qwen/Qwen2.5-Coder-3B-Instruct}
      - --gpu-memory-utilization=${PLANNER_SHARE:-0.29}
      - --max-model-len=16384
      - --enable-prompt-tokens-details

  critic-engine:
    <<: *engine
    command:
      - ${CRITIC_MODEL:-Qwen/Qwen2.5-Coder-1.5B-Instruct}
      - --gpu-memory-utilization=${CRITIC_SHARE:-0.20}
      - --max-model-len=16384
      - --enable-prompt-tokens-details
    depends_on: {planner-engine: *healthy}

  fixer-engine:
    <<: *engine
    command:
      - ${FIXER_MODEL:-Qwen/Qwen2.5-Coder-1.5B-Instruct}
      - --gpu-memory-utilization=${FIXER_SHARE:-0.18}
      - --max-model-len=16384
      - --enable-prompt-tokens-details
    depends_on: {critic-engine: *healthy}

  selector-engine:
    <<: *engine
    command:
      - ${SELECTOR_MODEL:-Qwen/Qwen2.5-Coder-3B-Instruct}
      - --gpu-memory-utilization=${SELECTOR_SHARE:-0.25}
      - --max-model-len=16384
      - --enable-prompt-tokens-details
    depends_on: {fixer-engine: *healthy}

  generation-engine: !reset null
  grounding-engine: !reset null
  validation-engine: !reset null
