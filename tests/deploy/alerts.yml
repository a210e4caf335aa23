# Series in promtool's notation, a value a minute: a busy service that is well, and then for each
# alert the series that differ when it should fire, with the labels that it should have.

healthy:
  up{job="orchestrator"}: 1x40
  up{job="grounding"}: 1x40
  up{job="generation"}: 1x40
  up{job="validation"}: 1x40
  up{job="sandbox"}: 1x40
  up{job="engines", instance="a"}: 1x40
  up{job="engines", instance="b"}: 1x15 stale _ 1x22 # a restart
  marsql_ready{job="generation"}: 1x40
  marsql_databases_down: 0+0x40
  marsql_settings_refused{job="sandbox"}: 0x38 1 0 # a file that was being written
  marsql_audit_records_total{outcome="stored"}: 0+100x40
  marsql_audit_records_total{outcome="logged"}: 0+0x40
  marsql_questions_total{outcome="answered"}: 0+100x40
  marsql_questions_total{outcome="no_answer"}: 0+10x40
  marsql_questions_total{outcome="invalid_request"}: 0+20x40
  marsql_questions_total{outcome="engine_unavailable"}: 0+1x40
  marsql_questions_total{outcome="overloaded"}: 0x36 50x3 # a burst
  marsql_stage_seconds_bucket{stage="question", le="80"}: 0+108x40
  marsql_stage_seconds_bucket{stage="question", le="160"}: 0+110x40
  marsql_stage_seconds_bucket{stage="question", le="+Inf"}: 0+110x40
  marsql_warnings_total{code="grounding_unavailable"}: 0+1x40
  marsql_queries_total{status="ok"}: 0+1000x40
  marsql_queries_total{status="error"}: 0+500x40
  marsql_queries_total{status="timeout"}: 0+10x40
  marsql_queries_pending: 30x40
  vllm:num_requests_waiting{instance="a"}: 20x40
  vllm:kv_cache_usage_perc{instance="a"}: 0.5x40

ServiceDown:
  series:
    up{job="sandbox"}: 1x10 stale
  labels: {job: sandbox}

ReplicaLost:
  series:
    up{job="engines", instance="a"}: 1x20 stale
    up{job="engines", instance="b"}: 1x20 stale
  labels: {job: engines}

ServiceNotReady:
  series:
    marsql_ready{job="generation"}: 0+0x40
  labels: {job: generation}

DatabaseDown:
  series:
    marsql_databases_down: 1x40

SettingsRefused:
  series:
    marsql_settings_refused{job="sandbox"}: 1x40
  labels: {job: sandbox}

AuditNotStored:
  series:
    marsql_audit_records_total{outcome="logged"}: 0x30 1x10

QuestionsFailing:
  series:
    marsql_questions_total{outcome="engine_unavailable"}: 0+10x40

QuestionsRefused:
  series:
    marsql_questions_total{outcome="overloaded"}: 0+1x40

QuestionsSlow:
  series:
    marsql_stage_seconds_bucket{stage="question", le="80"}: 0+100x40

AnswersDegraded:
  series:
    marsql_warnings_total{code="grounding_unavailable"}: 0+30x40
  labels: {code: grounding_unavailable}

ManyUnanswered:
  series:
    marsql_questions_total{outcome="no_answer"}: 0+50x40

EngineSaturated:
  series:
    vllm:kv_cache_usage_perc{instance="a"}: 0.98x40
  labels: {instance: a}

SandboxBacklog:
  series:
    marsql_queries_pending: 1000x40

QueriesHittingLimits:
  series:
    marsql_queries_total{status="timeout"}: 0+300x40
