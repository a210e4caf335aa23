apiVersion: 1

providers:
  - name: marsql
    folder: marsql
    type: file
    options:
      path: /etc/grafana/dashboards
