# Alert rules for muster. docs/monitoring.md describes the metrics.
# Each takes the max or min by cluster, so scraping several replicas gives one alert.
groups:
  - name: muster
    rules:
      - alert: MusterDown
        expr: absent(muster_store_failing)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: muster cannot be scraped, so no other rule here can fire.
      - alert: MusterStoreFailing
        expr: max(muster_store_failing) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: muster's store takes no commits, so no instance can join. Read the server's log.
      - alert: MusterStoreFilling
        expr: max(muster_store_quota_used_ratio) > 0.75
        labels: {severity: warning}
        annotations:
          summary: The etcd that holds muster's store has used three quarters of its quota. Compact and defragment it.
      - alert: MusterNoQuorum
        expr: max by (cluster) (muster_cluster_phase{phase="no-quorum"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} has no quorum. Run `muster doctor {{ $labels.cluster }}`."
      # Neither passes by itself, and the members go on answering, so there is no reason to wait for MusterDegraded.
      - alert: MusterDataAtRisk
        expr: max by (cluster, check) (muster_cluster_findings{check=~"alarm|split"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} has the fault `{{ $labels.check }}`. Run `muster status {{ $labels.cluster }}`."
      - alert: MusterDegraded
        expr: max by (cluster) (muster_cluster_phase{phase="degraded"}) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} has been degraded for 30 minutes. Run `muster status {{ $labels.cluster }}`."
      # A standby of a full and healthy cluster is meant to wait.
      - alert: MusterLongWait
        expr: |
          max by (cluster) (muster_cluster_longest_wait_seconds) > 15 * 60
          unless max by (cluster) (muster_cluster_members{state="healthy"}) >= max by (cluster) (muster_cluster_max_size)
        labels: {severity: warning}
        annotations:
          summary: "An instance of {{ $labels.cluster }} has waited over 15 minutes. `muster status {{ $labels.cluster }}` says for what."
      - alert: MusterStuckLease
        expr: max by (cluster) (muster_cluster_oldest_lease_seconds) > 60 * 60
        labels: {severity: warning}
        annotations:
          summary: "A lease of {{ $labels.cluster }} has been out for over an hour, and holds up the next."
      # A member renews with two thirds of the lifetime left.
      - alert: MusterMemberCertificateExpiring
        expr: |
          min by (cluster) (muster_cluster_certificate_expiry_timestamp_seconds{certificate="member"}) - time()
          < max by (cluster) (muster_cluster_certificate_lifetime_seconds) / 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A member of {{ $labels.cluster }} is not renewing its certificate. `muster status {{ $labels.cluster }}` says which."
      - alert: MusterCertificateExpiring
        expr: min by (cluster, certificate) (muster_cluster_certificate_expiry_timestamp_seconds{certificate!="member"}) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.certificate }} certificate of {{ $labels.cluster }} ends within 14 days."
      - alert: MusterServiceCertificateExpiring
        expr: min(muster_service_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: The service's own certificate ends within 14 days.
      - alert: MusterOperationFailed
        expr: max by (cluster) (muster_cluster_operation{state="failed"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "An operation on {{ $labels.cluster }} has failed. `muster status {{ $labels.cluster }}` says why."
      - alert: MusterBucketFailing
        expr: max by (cluster) (muster_cluster_findings{check="bucket"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A snapshot or a backup has not reached the bucket. `muster status {{ $labels.cluster }}` says why."
      - alert: MusterStaleSnapshot
        expr: |
          time() - max by (cluster) (muster_cluster_snapshot_timestamp_seconds)
          > 2 * max by (cluster) (muster_cluster_snapshot_interval_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} has missed two snapshots, or never had one. `muster events {{ $labels.cluster }}` says why."
