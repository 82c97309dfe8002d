groups:
  - name: cleaner
    rules:
      - alert: CleanerOperatorDown
        expr: absent(k8s_cleaner_leader{job="cleaner"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of the cleaner operator leads, so no Cleaner runs.
          description: Check its Pods, their /readyz and their logs.
      - alert: CleanerFailing
        expr: max by (job, cleaner_instance) (k8s_cleaner_ready{job="cleaner",cleaner_namespace=""}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Cleaner {{ $labels.cleaner_instance }} is not Ready.
          description: kubectl get cleaner {{ $labels.cleaner_instance }} -o wide says why.
      - alert: CleanerRunOverdue
        expr: time() - max by (job, cleaner_instance) (k8s_cleaner_next_run_timestamp_seconds{job="cleaner",cleaner_namespace=""}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A run of Cleaner {{ $labels.cleaner_instance }} was due over an hour ago and has not ended.
          description: It is very slow, or is being tried again and again. The operator's log says which.
      - alert: CleanerObjectsStuck
        expr: max by (job, cleaner_instance) (k8s_cleaner_longest_terminating_seconds{job="cleaner",cleaner_namespace=""}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An object that Cleaner {{ $labels.cleaner_instance }} deleted has been terminating for over an hour.
          description: cleaner report {{ $labels.cleaner_instance }} says what it is waiting for.
      - alert: CleanerPaused
        expr: max by (job) (k8s_cleaner_paused{job="cleaner",cause="Paused"}) == 1
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: Cleaning has been paused for a day.
          description: To resume, remove the annotation cleaner.projectsveltos.io/paused from the operator's Namespace.
      - alert: CleanerFreezeUnreadable
        expr: max by (job) (k8s_cleaner_paused{job="cleaner",cause="UnreadableFreeze"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Cleaning is paused, since the freeze annotation on the operator's Namespace cannot be read.
          description: Write cleaner.projectsveltos.io/freeze as in 2027-12-20/2028-01-03, or remove it.
      - alert: CleanerApiErrors
        expr: >-
          sum by (job) (rate(k8s_cleaner_api_requests_total{job="cleaner",code=~"0|401|429|5.."}[10m]))
          / sum by (job) (rate(k8s_cleaner_api_requests_total{job="cleaner"}[10m])) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the cleaner operator's requests to the API server fail.
          description: The server is overloaded or out of reach, or refuses the operator's credentials.
      - alert: CleanerHistoryFull
        expr: sum by (job) (increase(k8s_cleaner_history_dropped_records_total{job="cleaner"}[6h])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The history is full, so records are dropped before their time.
          description: Raise the operator's --history-max-size, or lower its --history-retention.
      - alert: CleanerHistoryFailing
        expr: >-
          max by (job) (k8s_cleaner_history_up{job="cleaner"}) == 0
          or max by (job) (k8s_cleaner_history_archive_failing{job="cleaner"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The history cannot be kept, or cannot be archived.
          description: The operator's log says why. Its CRD may be missing, or the archive out of reach.
