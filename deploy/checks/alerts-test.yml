# For `promtool test rules`: each alert fires for the server `bad`, and not for `good`.
rule_files: [../monitoring/alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="remgpu",instance="bad"}', values: 0x30 }
      - { series: 'up{job="remgpu",instance="good"}', values: 1x10 0x20 }
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="RemgpuServerDown",instance="bad"}', value: 1 }
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="RemgpuServerDown",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuServerDown",instance="good"}', value: 1 }
          - { labels: '{alertname="RemgpuPoolDown"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'up{job="remgpu",instance="good"}', values: 1x40 }
      - { series: 'process_start_time_seconds{job="remgpu",instance="bad"}', values: 1x20 2x5 3x5 4x7 }
      - { series: 'process_start_time_seconds{job="remgpu",instance="good"}', values: 1x20 2x19 }
      - { series: 'remgpu_device_healthy{instance="bad"}', values: 1x33 0 1x6 }
      - { series: 'remgpu_device_healthy{instance="good"}', values: 1x40 }
      # One that grows, and one that has only just appeared.
      - { series: 'remgpu_errors_total{instance="bad",reason="STORAGE_FULL"}', values: 1+1x40 }
      - { series: 'remgpu_errors_total{instance="bad",reason="DEVICE_FAILURE"}', values: _x35 1x5 }
      - { series: 'remgpu_errors_total{instance="good",reason="DEVICE_FAILURE"}', values: 1x40 }
      - { series: 'remgpu_errors_total{instance="good",reason="OUT_OF_BOUNDS"}', values: 1+9x40 }
      - { series: 'remgpu_worker_deaths_total{instance="bad"}', values: 1+1x40 }
      - { series: 'remgpu_worker_deaths_total{instance="good"}', values: 1x30 3x9 }
      - { series: 'remgpu_device_memory_free_bytes{instance="bad"}', values: 4x40 }
      - { series: 'remgpu_device_memory_total_bytes{instance="bad"}', values: 100x40 }
      - { series: 'remgpu_device_memory_free_bytes{instance="good"}', values: 6x30 1x9 }
      - { series: 'remgpu_device_memory_total_bytes{instance="good"}', values: 100x40 }
      - { series: 'remgpu_queue_wait_seconds_bucket{instance="bad",le="1"}', values: 0+90x40 }
      - { series: 'remgpu_queue_wait_seconds_bucket{instance="bad",le="10"}', values: 0+100x40 }
      - { series: 'remgpu_queue_wait_seconds_bucket{instance="bad",le="+Inf"}', values: 0+100x40 }
      - { series: 'remgpu_queue_wait_seconds_bucket{instance="good",le="1"}', values: 0+99x40 }
      - { series: 'remgpu_queue_wait_seconds_bucket{instance="good",le="+Inf"}', values: 0+100x40 }
      - { series: 'remgpu_quota_used{instance="bad"}', values: 95x40 }
      - { series: 'remgpu_quota_limit{instance="bad"}', values: 100x40 }
      - { series: 'remgpu_quota_used{instance="good"}', values: 85x40 }
      - { series: 'remgpu_quota_limit{instance="good"}', values: 100x40 }
      - { series: 'remgpu_jobs{instance="bad",state="queued"}', values: 3x40 }
      - { series: 'remgpu_jobs{instance="bad",state="running"}', values: 0x40 }
      # Jobs that run for long, and jobs too short for a scrape to see.
      - { series: 'remgpu_jobs{instance="good",tenant="long",state="queued"}', values: 3x40 }
      - { series: 'remgpu_jobs{instance="good",tenant="long",state="running"}', values: 1x40 }
      - { series: 'remgpu_jobs{instance="good",tenant="short",state="queued"}', values: 3x40 }
      - { series: 'remgpu_jobs_ended_total{instance="good",tenant="short"}', values: 0+5x40 }
    promql_expr_test:
      - expr: *firing
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="RemgpuServerRestarting",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuDeviceUnhealthy",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuServerFaults",instance="bad"}', value: 2 }
          - { labels: '{alertname="RemgpuWorkersDying",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuDeviceMemoryLow",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuQueueWaitHigh",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuQuotaNearlyUsed",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuJobsStuck",instance="bad"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'up{job="remgpu",instance="good"}', values: 1x370 }
      - { series: 'remgpu_expiry_timestamp_seconds{instance="bad",kind="certificate"}', values: 1000000x370 }
      - { series: 'remgpu_expiry_timestamp_seconds{instance="good",kind="certificate"}', values: 2000000x370 }
      - { series: 'remgpu_expiry_timestamp_seconds{instance="bad",kind="credential"}', values: 500000x370 }
      - { series: 'remgpu_expiry_timestamp_seconds{instance="good",kind="credential",person="stays"}', values: 1000000x370 }
      - { series: 'remgpu_expiry_timestamp_seconds{instance="good",kind="credential",person="left"}', values: 100x370 }
      - { series: 'remgpu_config_last_reload_successful{instance="bad"}', values: 0x370 }
      - { series: 'remgpu_config_last_reload_successful{instance="good"}', values: 1x367 0x2 }
      - { series: 'remgpu_disk_free_bytes{instance="bad"}', values: 9x370 }
      - { series: 'remgpu_disk_total_bytes{instance="bad"}', values: 100x370 }
      - { series: 'remgpu_disk_free_bytes{instance="good"}', values: 11x370 }
      - { series: 'remgpu_disk_total_bytes{instance="good"}', values: 100x370 }
      - { series: 'remgpu_workers{instance="bad",state="in_use"}', values: 4x370 }
      - { series: 'remgpu_workers_limit{instance="bad"}', values: 4x370 }
      - { series: 'remgpu_workers{instance="good",state="in_use"}', values: 0x370 }
      - { series: 'remgpu_workers_limit{instance="good"}', values: 0x370 }
      - { series: 'remgpu_oldest_queued_job_seconds{instance="bad"}', values: 0+60x370 }
      - { series: 'remgpu_oldest_queued_job_seconds{instance="good"}', values: 0+50x370 }
      - { series: 'remgpu_device_drained{instance="bad"}', values: 1x370 }
      - { series: 'remgpu_device_drained{instance="good"}', values: 0x300 1x69 }
    promql_expr_test:
      - expr: *firing
        eval_time: 370m
        exp_samples:
          - { labels: '{alertname="RemgpuCertificateExpiring",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuCredentialExpiring",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuReloadFailed",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuDiskLow",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuWorkersUsedUp",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuDeviceDrained",instance="bad"}', value: 1 }
          - { labels: '{alertname="RemgpuJobWaitingLong",instance="bad"}', value: 1 }

  - interval: 1m
    input_series:
      - { series: 'up{job="remgpu",instance="good"}', values: 1x10 }
      - { series: 'remgpu_parked_contexts_waiting{instance="bad"}', values: 1x10 }
      - { series: 'remgpu_parked_contexts_waiting{instance="good"}', values: 0x7 1x2 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="RemgpuParkedContextsWaiting",instance="bad"}', value: 1 }
