# Training has a Prometheus of its own, so that no serving alert or dashboard counts its load.
global:
  scrape_interval: 15s

scrape_configs:
  - job_name: training-sandbox
    dns_sd_configs:
      - names: [training-sandbox]
        type: A
        port: 8404

  # Each node exports the metrics of the processes that run on it.
  - job_name: ray
    dns_sd_configs:
      - names: [ray-head, ray-worker]
        type: A
        port: 8080
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: job
