# Prometheus alerts for servers that are scraped as job="remgpu".
# A counter has no series until its first event, which increase() misses. So the rules for rare
# events also look for a series that is new.
groups:
  - name: remgpu
    rules:
      - alert: RemgpuPoolDown
        expr: absent(up{job="remgpu"} == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No remgpu server answers.

      - alert: RemgpuServerDown
        expr: up{job="remgpu"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: RemgpuServerRestarting
        expr: changes(process_start_time_seconds{job="remgpu"}[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps restarting."
          description: A server exits when it loses a device. Read its log, and the host's for Xid errors.

      - alert: RemgpuDeviceUnhealthy
        expr: min_over_time(remgpu_device_healthy[10m]) == 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} lost device {{ $labels.device }}."

      - alert: RemgpuServerFaults
        expr: |
          increase(remgpu_errors_total{reason=~"DEVICE_FAILURE|INTERNAL|STORAGE_FAILURE|STORAGE_FULL|WORKER_UNAVAILABLE"}[10m]) > 0
          or (remgpu_errors_total{reason=~"DEVICE_FAILURE|INTERNAL|STORAGE_FAILURE|STORAGE_FULL|WORKER_UNAVAILABLE"} > 0
            unless remgpu_errors_total offset 10m)
        labels: { severity: warning }
        annotations:
          summary: "Calls to {{ $labels.instance }} failed with {{ $labels.reason }}, which no client can mend."

      - alert: RemgpuWorkersDying
        expr: sum by (instance, device) (increase(remgpu_worker_deaths_total[15m])) > 10
        labels: { severity: warning }
        annotations:
          summary: "Workers keep dying on device {{ $labels.device }} of {{ $labels.instance }}."
          description: The cause is usually one tenant's kernel. If all tenants are hit, suspect the card.

      - alert: RemgpuDeviceMemoryLow
        expr: remgpu_device_memory_free_bytes / remgpu_device_memory_total_bytes < 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} has under 5% of its memory free."

      - alert: RemgpuQueueWaitHigh
        expr: histogram_quantile(0.95, sum by (instance, device, le) (rate(remgpu_queue_wait_seconds_bucket[5m]))) > 1
        for: 15m
        labels: { severity: info }
        annotations:
          summary: "Work waits over a second for device {{ $labels.device }} of {{ $labels.instance }}."
          description: A client that queues far ahead of the device also waits, for its own work.

      - alert: RemgpuQuotaNearlyUsed
        expr: remgpu_quota_used / (remgpu_quota_limit > 0) > 0.9
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.tenant }} uses over 90% of its {{ $labels.quota }} on {{ $labels.instance }}."

      - alert: RemgpuJobsStuck
        expr: |
          sum by (instance, tenant) (remgpu_jobs{state="queued"}) > 0
          unless sum by (instance, tenant) (remgpu_jobs{state="running"}) > 0
          unless sum by (instance, tenant) (increase(remgpu_jobs_ended_total[10m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.tenant }} has jobs queued on {{ $labels.instance }}, and none has run for 30 minutes."
          description: "`remgpu job show` says what a job waits for."

      - alert: RemgpuCertificateExpiring
        expr: remgpu_expiry_timestamp_seconds{kind!="credential"} - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: "A certificate in tls.{{ $labels.kind }} of {{ $labels.instance }} expires within two weeks, or has expired."

      - alert: RemgpuCredentialExpiring
        expr: remgpu_expiry_timestamp_seconds{kind="credential"} - time() > 0 < 7 * 86400
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.person }} of {{ $labels.tenant }} loses access to {{ $labels.instance }} within a week."

      - alert: RemgpuReloadFailed
        expr: remgpu_config_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused its new configuration, and runs on the old one."
          description: "`remgpu admin reload` names the mistake. With it, the server would not start again."

      - alert: RemgpuDiskLow
        expr: remgpu_disk_free_bytes / remgpu_disk_total_bytes < 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has under 10% of the disk for its jobs free."

      - alert: RemgpuWorkersUsedUp
        expr: sum by (instance) (remgpu_workers{state="in_use"}) >= sum by (instance) (remgpu_workers_limit > 0)
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "All workers of {{ $labels.instance }} are in use, so it refuses isolated contexts."

      - alert: RemgpuDeviceDrained
        expr: remgpu_device_drained == 1
        for: 6h
        labels: { severity: info }
        annotations:
          summary: "Device {{ $labels.device }} of {{ $labels.instance }} has been drained for six hours."

      - alert: RemgpuJobWaitingLong
        expr: remgpu_oldest_queued_job_seconds > 6 * 3600
        labels: { severity: info }
        annotations:
          summary: "A job of {{ $labels.tenant }} has been queued on {{ $labels.instance }} for over six hours."
          description: "`remgpu job show` says what it waits for."

      - alert: RemgpuParkedContextsWaiting
        expr: remgpu_parked_contexts_waiting > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Parked contexts cannot return to device {{ $labels.device }} of {{ $labels.instance }}."
          description: "`remgpu top` shows who holds its memory."
