global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

# Docker's DNS gives an address for each replica, so scaling needs no change here.
scrape_configs:
  - job_name: marsql
    dns_sd_configs:
      - names: [orchestrator, grounding, generation, validation, sandbox]
        type: A
        port: 8400
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: job

  - job_name: engines
    dns_sd_configs:
      - names: [engines]
        type: A
        port: 8000
