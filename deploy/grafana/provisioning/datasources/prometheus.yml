apiVersion: 1

datasources:
  - name: Prometheus
    uid: prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    isDefault: true # only the panels of training name a data source
    jsonData:
      timeInterval: 15s # the scrape interval, from which $__rate_interval is worked out

  - name: Training
    uid: training
    type: prometheus
    access: proxy
    url: http://training-prometheus:9090
    jsonData:
      timeInterval: 15s
      manageAlerts: false # it has no rules, and is there only with the `train` profile
