# Prometheus alert rules. They expect the scrape job to be named sluis.
groups:
  - name: sluis
    rules:
      - alert: SluisReplicaDown
        expr: up{job="sluis"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer. Its uploads go on at other replicas."}
      - alert: SluisDown
        expr: absent(up{job="sluis"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: No replica answers.}
      - alert: SluisDatabaseDown
        expr: sluis_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} gets no answer from PostgreSQL. Run sluis doctor there."}
      - alert: SluisRequestsFailing
        expr: sum(rate(sluis_http_requests_total{status=~"5.."}[5m])) / sum(rate(sluis_http_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations: {summary: Over 5% of requests fail. Search the log for "request failed".}
      - alert: SluisS3Failing
        expr: sum(rate(sluis_s3_calls_total{result="error"}[5m])) / sum(rate(sluis_s3_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations: {summary: Over 5% of S3 calls fail. Run sluis doctor.}
      - alert: SluisSweepBlocked
        expr: max(sluis_sweep_blocked) == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The bucket belongs to a later or another database, so nothing is deleted. Run sluis verify."}
      - alert: SluisSweepBehind
        expr: max(sluis_sweep_lag_seconds) > 3600 or sum(increase(sluis_sweep_failures_total[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Expired uploads and deleted documents are not being removed. Check the right to delete from the bucket.}
      - alert: SluisUnknownObjects
        expr: sum(increase(sluis_unknown_objects_total[1d])) > 0
        labels: {severity: warning}
        annotations: {summary: The bucket holds objects that the database does not know. sluis verify lists them.}
      - alert: SluisNotificationsLate
        expr: max(sluis_oldest_notification_seconds) > 900
        labels: {severity: warning}
        annotations: {summary: The Notificaties API has not accepted a notification for 15 minutes. Sluis keeps trying.}
      - alert: SluisJobsStuck
        expr: max by (kind) (sluis_oldest_job_seconds{state=~"available|retryable|discarded"}) > 3600
        labels: {severity: warning}
        annotations: {summary: "A {{ $labels.kind }} job has waited or failed for an hour. Search the log for its kind."}
      - alert: SluisBuffersFull
        expr: avg_over_time(sluis_buffer_bytes[15m]) / sluis_buffer_limit_bytes > 0.9
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Uploads on {{ $labels.instance }} wait for memory. S3 is slow, or SLUIS_BUFFER_BYTES is too low."}
      - alert: SluisConnectionsScarce
        expr: rate(sluis_database_wait_seconds_total[5m]) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Requests on {{ $labels.instance }} queue for database connections. Raise pool_max_conns."}
