# See docs/how-to/kubernetes.md.

# Required: your build of deploy/Dockerfile, as REPOSITORY:TAG.
image: ""

# Required: one of the two. Each pod mounts only the entries that it needs, of api-key,
# service-token, engine-key and store-password. An optional hf-token reaches the engines.
secrets:
  existingSecret: ""
  values: {}

# Each of these is a folder, /etc/marsql, as in deploy/config. `settings` is its marsql.toml.
# `files` and `secretFiles` are more files by name, and `existingSecret` adds a Secret's entries.
config:
  orchestrator: # keys, the pipeline, the limits on questions
    settings: ""
    files: {}
    secretFiles: {}
    existingSecret: ""
  agents: # sampling, and more of `[engines.default]`
    settings: ""
    files: {}
    secretFiles: {}
    existingSecret: ""
  sandbox: # databases, their rules, the limits on queries
    settings: |
      [databases.bookshop]
      url = "bookshop.sqlite"
      unchanging = true

      [limits]
      workers = 8 # of 1 GiB each, within the sandbox's memory limit
    files: {}
    secretFiles: {}
    existingSecret: ""

audit: true
drainSeconds: 125 # how long a service that is told to stop may finish its requests

store:
  url: "" # postgresql://USER@HOST/NAME. With none, one orchestrator keeps SQLite on a volume.
  storage: 10Gi
  storageClass: ""

databasesClaim: "" # the sandbox's /data, where relative paths start. With none, the sample is there.
runsClaim: "" # trained checkpoints, at /runs in the engines and the agents

# An agent names one of `engines`, and may set the `style` in which it prompts the model.
services:
  orchestrator:
    replicas: 1
    resources: &small
      requests: {cpu: 250m, memory: 512Mi}
  grounding: {replicas: 1, engine: grounding, resources: *small}
  generation: {replicas: 1, engine: generation, resources: *small}
  validation: {replicas: 1, engine: validation, resources: *small}
  sandbox:
    replicas: 1
    resources:
      requests: {cpu: "1", memory: 2Gi}
      limits: {memory: 10Gi}

# For the five services' pods: nodeSelector, tolerations, affinity, imagePullSecrets and the like.
pod: {}

# Only an engine that some agent names is started. One with `urls` is a server of your own: none is
# started, and it is sent a key only if `keyName` names an entry of the Secret.
engines:
  generation:
    model: Yanghl0526/Qwen-SQL-7B-bird_5turns_80step
    contextTokens: 32768
  grounding:
    model: Qwen/Qwen2.5-Coder-7B-Instruct
  validation:
    model: Qwen/Qwen2.5-Coder-7B-Instruct

# What an engine has unless it says otherwise.
vllm:
  image: vllm/vllm-openai:v0.29.0
  replicas: 1
  gpus: 1 # whole cards for each replica, over which the model is split
  contextTokens: 16384
  args: [] # more flags of `vllm serve`
  env: {} # more variables, such as HTTPS_PROXY
  resources:
    requests: {cpu: "2", memory: 16Gi}
  storage: 50Gi # for each replica's weights
  storageClass: ""
  pod: {}

networkPolicy: true # only the agents and `monitoring.namespace` may call the engines

# The monitor and the rule need the Prometheus Operator.
monitoring:
  namespace: "" # where your Prometheus runs
  podMonitor: false
  prometheusRule: false
  labels: {} # those by which your Prometheus selects them
