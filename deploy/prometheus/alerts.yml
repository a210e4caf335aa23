groups:
  - name: availability
    rules:
      - record: job:up:sum
        expr: sum by (job) (up)

      # A stopped container leaves DNS, so its `up` is not 0 but missing.
      - alert: ServiceDown
        expr: >
          job:up:sum{job!="engines"} == 0
          or absent(up{job="orchestrator"})
          or absent(up{job="grounding"})
          or absent(up{job="generation"})
          or absent(up{job="validation"})
          or absent(up{job="sandbox"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A service has no replica that answers.
          action: Find it with `docker compose ps --all`, and read the end of its log.

      # Docker's health check calls /readyz, so this is current even when nobody asks a question.
      - alert: ServiceNotReady
        expr: max by (job) (marsql_ready) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A service runs, but its engine or the sandbox does not answer it.
          action: Call the orchestrator's /readyz with the key, and read the log of what it names.

      - alert: ReplicaLost
        expr: >
          (job:up:sum or 0 * max_over_time(job:up:sum[1h])) < max_over_time(job:up:sum[1h])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Fewer engines or replicas answer than within the last hour.
          action: Unless you scaled down, read its log. An engine that ran out of memory needs another share.

      - alert: DatabaseDown
        expr: max(marsql_databases_down) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The sandbox cannot reach a database.
          action: Call /readyz with the key to see which and why.

      - alert: SettingsRefused
        expr: max by (job) (marsql_settings_refused) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: A service refused its changed settings, so a revoked key may still work.
          action: Its log has the cause. Mend the file; the service takes it up by itself.

      - alert: AuditNotStored
        expr: sum(increase(marsql_audit_records_total{outcome="logged"}[15m])) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Audit records are not reaching the store.
          action: Bring the store back, and keep the orchestrator's log, which has the missing records.

  - name: questions
    rules:
      - alert: QuestionsFailing
        expr: >
          sum(rate(marsql_questions_total{outcome=~".*_unavailable|deadline_exceeded|internal_error"}[5m]))
          / sum(rate(marsql_questions_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of questions end in an outage or a missed deadline.
          action: Call /readyz with the key, then follow a failed request's id through the logs.

      - alert: QuestionsRefused
        expr: sum(rate(marsql_questions_total{outcome="overloaded"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Questions keep being refused for lack of room.
          action: If the engines have no queue, raise limits.questions. Otherwise add an engine.

      - alert: QuestionsSlow
        expr: >
          histogram_quantile(0.95, sum by (le) (rate(marsql_stage_seconds_bucket{stage="question"}[10m]))) > 80
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of questions take more than 80 s.
          action: Find the slow stage on the service dashboard. Add an engine for it, or use fewer trajectories.

      - alert: AnswersDegraded
        expr: >
          sum by (code) (rate(marsql_warnings_total{code=~".*_unavailable|no_logprobs|trajectories_failed"}[5m]))
          / scalar(sum(rate(marsql_questions_total[5m]))) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of questions are answered without some agent's work.
          action: The `code` label names the part. Read the logs of that agent and its engine.

      - alert: ManyUnanswered
        expr: >
          sum(increase(marsql_questions_total{outcome="no_answer"}[30m]))
          / (sum(increase(marsql_questions_total{outcome=~"answered|no_answer"}[30m])) > 20) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 25% of questions find no query that runs.
          action: See the stop reasons. Many `context_full` call for more context; otherwise check the model and its style.

  - name: capacity
    rules:
      - alert: EngineSaturated
        expr: vllm:num_requests_waiting > 0 and vllm:kv_cache_usage_perc > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An engine's cache is full, and calls wait.
          action: Give it a larger share of its card, add an engine, or lower limits.questions.

      - alert: SandboxBacklog
        expr: marsql_queries_pending > 256
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Queries are piling up in the sandbox.
          action: Raise limits.workers or the database's max_connections, or add a sandbox replica.

      - alert: QueriesHittingLimits
        expr: >
          sum(rate(marsql_queries_total{status=~"timeout|too_large"}[10m]))
          / sum(rate(marsql_queries_total[10m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of queries run out of time or memory.
          action: Check the database's load and indexes before you raise limits.query_timeout_s.
