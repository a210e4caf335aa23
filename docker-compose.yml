# marsql on one 80 GB card. See docs/how-to/deploy.md, and .env.example for the variables.
name: marsql

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  logging:
    driver: local # rotates

x-build: &build
  context: .
  dockerfile: deploy/Dockerfile

x-after-init: &after-init
  init: {condition: service_completed_successfully}

x-healthy: &healthy
  condition: service_healthy

x-marsql: &marsql
  <<: *service
  build: *build
  init: true
  read_only: true
  tmpfs: ["/tmp:size=1g,mode=1777"]
  # A duration is the sum of its parts: the drain, then 10 s to close.
  stop_grace_period: ${DRAIN_S:-125}s10s

x-settings: &settings
  MARSQL_CONFIG: /etc/marsql/marsql.toml
  MARSQL_HOME: /var/lib/marsql
  MARSQL_LIMITS__DRAIN_S: ${DRAIN_S:-125}
  MARSQL_SERVICES__TOKEN_FILE: /secrets/service-token/value
  MARSQL_SERVICES__SANDBOX: http://sandbox:8400

x-agent: &agent
  <<: *marsql
  volumes:
    - ${CONFIG_DIR:-./deploy/config}/agents:/etc/marsql:ro
    - service-token:/secrets/service-token:ro
    - engine-key:/secrets/engine-key:ro
    - ${RUNS_DIR:-runs}:/runs:ro # for a checkpoint's style, at the path that names its model

x-agent-settings: &agent-settings
  <<: *settings
  MARSQL_ENGINES__DEFAULT__API_KEY_FILE: /secrets/engine-key/value

x-engine: &engine
  <<: *service
  image: vllm/vllm-openai:v0.29.0${VLLM_CUDA:+-${VLLM_CUDA}}
  user: "2000:0" # the image's own `vllm`
  group_add: &secret-readers ["10001"]
  entrypoint: [sh, /serve-vllm.sh]
  environment:
    ENGINE_KEY_FILE: /secrets/engine-key/value
    HF_TOKEN: ${HF_TOKEN:-}
    VLLM_HOST_IP: 127.0.0.1
    VLLM_NO_USAGE_STATS: "1"
  volumes:
    - ./deploy/serve-vllm.sh:/serve-vllm.sh:ro
    - engine-key:/secrets/engine-key:ro
    - models:/home/vllm/.cache
    - ${RUNS_DIR:-runs}:/runs:ro
  networks:
    default:
      aliases: [engines] # the one name under which Prometheus finds them all
  shm_size: 2g
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, device_ids: ["${GPU:-0}"], capabilities: [gpu]}
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/health"]
    interval: 10s
    start_period: 1h # the first start downloads the weights

x-training: &training
  profiles: [train]
  networks: [training]

x-trainer: &trainer
  <<: [*service, *training]
  build:
    <<: *build
    dockerfile: deploy/trainer/Dockerfile
    args:
      FLASH_ATTN_CUDA_ARCHS: ${CUDA_ARCHS:-80;90}
      MAX_JOBS: ${BUILD_JOBS:-4}
  init: true

x-ray: &ray
  <<: *trainer
  entrypoint: [bash, /start-ray.sh]
  volumes:
    - ./deploy/trainer/start-ray.sh:/start-ray.sh:ro
    - ${RUNS_DIR:-runs}:/runs
    - models:/models
    - cards:/cards
  ulimits: {memlock: -1, nofile: 65536}

x-ray-settings: &ray-settings
  HF_TOKEN: ${HF_TOKEN:-}
  WANDB_API_KEY: ${WANDB_API_KEY:-}
  RAY_USAGE_STATS_ENABLED: "0"
  RAY_USAGE_STATS_REPORT_URL: http://127.0.0.1:9 # nowhere: Ray reports even that they are off
  VLLM_NO_USAGE_STATS: "1"

services:
  init:
    <<: *service
    build: *build
    restart: "no"
    read_only: true
    network_mode: none
    healthcheck: {disable: true}
    command:
      - python
      - -m
      - marsql.bootstrap
      - --sample=/data
      - /secrets/api-key/value
      - /secrets/service-token/value
      - /secrets/engine-key/value
      - /secrets/grafana-password/value
      - /secrets/store-password/value
      - /secrets/training-token/value
    volumes:
      - sample:/data
      - api-key:/secrets/api-key
      - service-token:/secrets/service-token
      - engine-key:/secrets/engine-key
      - grafana-password:/secrets/grafana-password
      - store-password:/secrets/store-password
      - training-token:/secrets/training-token

  # Compose stops a service before those that it depends on, so questions drain from the top.
  orchestrator:
    <<: *marsql
    build:
      <<: *build
      args: {EXTRAS: postgres}
    command: marsql serve orchestrator --host=0.0.0.0 --port=8400
    ports: ["${API_ADDRESS:-127.0.0.1:8400}:8400"]
    environment:
      <<: *settings
      MARSQL_API_KEY_FILE: /secrets/api-key/value
      MARSQL_AUDIT__ENABLED: ${AUDIT:-true}
      MARSQL_SERVICES__GROUNDING: http://grounding:8400
      MARSQL_SERVICES__GENERATION: http://generation:8400
      MARSQL_SERVICES__VALIDATION: http://validation:8400
      MARSQL_STORE__URL: postgresql://marsql@store:5432/marsql
      MARSQL_STORE__PASSWORD_FILE: /secrets/store-password/value
    volumes:
      - ${CONFIG_DIR:-./deploy/config}/orchestrator:/etc/marsql:ro
      - api-key:/secrets/api-key:ro
      - service-token:/secrets/service-token:ro
      - store-password:/secrets/store-password:ro
    networks: [default, store]
    depends_on: {grounding: *healthy, generation: *healthy, validation: *healthy, store: *healthy}

  store:
    <<: *service
    image: postgres:17.6-bookworm
    user: postgres
    group_add: *secret-readers
    environment:
      POSTGRES_USER: marsql
      POSTGRES_PASSWORD_FILE: /secrets/store-password/value
    volumes:
      - store:/var/lib/postgresql/data
      - store-password:/secrets/store-password:ro
    networks: [store] # which the sandbox, where users' SQL runs, is not on
    healthcheck:
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=marsql]
      interval: 10s
      start_period: 1m
    depends_on: *after-init

  grounding:
    <<: *agent
    command: marsql serve grounding --host=0.0.0.0 --port=8400
    environment:
      <<: *agent-settings
      MARSQL_ENGINES__DEFAULT__URLS: http://grounding-engine:8000
    depends_on: {sandbox: *healthy, grounding-engine: *healthy}

  generation:
    <<: *agent
    command: marsql serve generation --host=0.0.0.0 --port=8400
    environment:
      <<: *agent-settings
      MARSQL_ENGINES__DEFAULT__URLS: http://generation-engine:8000
    depends_on: {sandbox: *healthy, generation-engine: *healthy}

  validation:
    <<: *agent
    command: marsql serve validation --host=0.0.0.0 --port=8400
    environment:
      <<: *agent-settings
      MARSQL_ENGINES__DEFAULT__URLS: http://validation-engine:8000
    depends_on: {validation-engine: *healthy}

  sandbox: &sandbox
    <<: *marsql
    build:
      <<: *build
      args: {EXTRAS: "postgres,mysql,duckdb,files,trino"}
    command: marsql serve sandbox --host=0.0.0.0 --port=8400
    working_dir: /data
    environment: *settings
    volumes:
      - ${CONFIG_DIR:-./deploy/config}/sandbox:/etc/marsql:ro
      - ${DATABASES_DIR:-sample}:/data:ro
      - service-token:/secrets/service-token:ro
      - sandbox-cache:/var/lib/marsql
    mem_limit: &sandbox-memory ${SANDBOX_MEMORY:-10g}
    memswap_limit: *sandbox-memory # and so no swap
    pids_limit: 1024
    depends_on: *after-init

  # vLLM sizes its cache from what it measures on the card as it starts, so these start in turn.
  generation-engine:
    <<: *engine
    command:
      - ${GENERATION_MODEL:-Yanghl0526/Qwen-SQL-7B-bird_5turns_80step}
      - --gpu-memory-utilization=${GENERATION_SHARE:-0.40}
      - --max-model-len=${CONTEXT_TOKENS:-32768}
      - --enable-prompt-tokens-details
    depends_on: *after-init

  grounding-engine:
    <<: *engine
    command:
      - ${GROUNDING_MODEL:-Qwen/Qwen2.5-Coder-7B-Instruct}
      - --gpu-memory-utilization=${GROUNDING_SHARE:-0.26}
      - --max-model-len=16384
      - --enable-prompt-tokens-details
    depends_on: {generation-engine: *healthy}

  validation-engine:
    <<: *engine
    command:
      - ${VALIDATION_MODEL:-Qwen/Qwen2.5-Coder-7B-Instruct}
      - --gpu-memory-utilization=${VALIDATION_SHARE:-0.26}
      - --max-model-len=16384
      - --enable-prompt-tokens-details
    depends_on: {grounding-engine: *healthy}

  prometheus: &prometheus
    <<: *service
    image: prom/prometheus:v3.5.0
    read_only: true
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    group_add: *secret-readers
    ports: ["${GRAFANA_ADDRESS:-127.0.0.1:3000}:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana-password/value
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/service.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-password:/secrets/grafana-password:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, --quiet, --spider, "http://127.0.0.1:3000/api/health"]
      start_period: 2m
    depends_on: *after-init

  # The `train` profile. It has a network of its own, so a job cannot reach the services above.
  ray-head:
    <<: *ray
    command:
      - --head
      - --port=6379
      - --dashboard-host=0.0.0.0
      - --num-cpus=0 # so that all work goes to the workers
      - --object-store-memory=1000000000
    # Whoever reaches this port can run any code, so its address is not a variable.
    ports: ["127.0.0.1:${RAY_PORT:-8265}:8265"]
    environment: *ray-settings
    shm_size: 2g
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8265/api/gcs_healthz"]
      interval: 10s
      start_period: 2m
    depends_on: {training-sandbox: *healthy}

  ray-worker:
    <<: *ray
    command:
      - --address=ray-head:6379
      - --object-store-memory=8000000000 # in /dev/shm, whose rest is for NCCL and torch
    environment:
      <<: *ray-settings
      CARD_LOCKS: /cards
      CARDS: ${TRAINING_GPUS:-}
      CARDS_EACH: ${GPUS_PER_WORKER:-}
    shm_size: ${TRAINING_SHM:-16g}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: all, capabilities: [gpu]}
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:52365/api/local_raylet_healthz"]
      interval: 10s
      start_period: 2m
    depends_on: {ray-head: *healthy}

  training-sandbox:
    <<: [*training, *sandbox]
    command: >
      marsql serve sandbox --host=0.0.0.0 --port=8404
      ${TRAINING_DATABASES_DIR:+--db-dir=/training}
    environment:
      MARSQL_CONFIG: /etc/marsql/marsql.toml
      MARSQL_HOME: /var/lib/marsql
      MARSQL_LIMITS__DRAIN_S: ${DRAIN_S:-125}
      MARSQL_SERVICES__TOKEN_FILE: /secrets/training-token/value
    volumes:
      - ${CONFIG_DIR:-./deploy/config}/sandbox:/etc/marsql:ro
      - ${DATABASES_DIR:-sample}:/data:ro
      - ${TRAINING_DATABASES_DIR:-sample}:/training:ro
      - training-token:/secrets/training-token:ro
      - training-cache:/var/lib/marsql
    healthcheck: # the image's own asks port 8400
      test:
        - CMD
        - python
        - -c
        - import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8404/readyz')

  tensorboard:
    <<: *trainer
    command: tensorboard --logdir=/runs --host=0.0.0.0 --port=6006
    ports: ["127.0.0.1:${TENSORBOARD_PORT:-6006}:6006"]
    volumes: ["${RUNS_DIR:-runs}:/runs:ro"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:6006/data/environment"]
      start_period: 1m

  training-prometheus:
    <<: [*training, *prometheus]
    networks: [training, default] # Grafana is on the second
    volumes:
      - ./deploy/prometheus/training.yml:/etc/prometheus/prometheus.yml:ro
      - training-prometheus:/prometheus

networks:
  store: {internal: true}
  training:

volumes:
  # A volume for each secret, so that a service can mount only those that it needs.
  api-key:
  service-token:
  engine-key:
  grafana-password:
  store-password:
  training-token:

  sample:
  store:
  models:
  sandbox-cache:
  prometheus:
  grafana:

  runs:
  cards:
  training-cache:
  training-prometheus:
