# The recipe `sql-r1` on one card of 24 GB or more. It needs no model but the one that generates,
# which the other two agents share when a request asks for their work.

x-sharing: &sharing
  environment:
    MARSQL_PIPELINE__RECIPE: sql-r1
    MARSQL_ENGINES__DEFAULT__URLS: http://generation-engine:8000
    MARSQL_ENGINES__DEFAULT__STYLE: chat # the checkpoint's own format is for generation
  depends_on: !override
    sandbox: {condition: service_healthy}
    generation-engine: {condition: service_healthy}

services:
  orchestrator:
    environment:
      MARSQL_PIPELINE__RECIPE: sql-r1

  grounding: *sharing
  validation: *sharing

  generation-engine:
    command:
      - ${SQL_R1_MODEL:-MPX0222forHF/SQL-R1-7B}
      - --gpu-memory-utilization=${GENERATION_SHARE:-0.92}
      - --max-model-len=${CONTEXT_TOKENS:-32768} # the prompt holds the whole schema
      - --enable-prompt-tokens-details
      - --max-num-seqs=64

  grounding-engine: !reset null
  validation-engine: !reset null
