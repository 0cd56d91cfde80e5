# promtool test rules alerts_test.yaml
# In each case the cluster `bad` must alert, and no other.
rule_files: [alerts.yaml]
tests:
  - name: the service
    interval: 1m
    input_series:
      - {series: muster_store_failing, values: 0x10 1x10 stale}
      - {series: muster_service_certificate_expiry_timestamp_seconds, values: 1210200x30}
      - {series: muster_store_quota_used_ratio, values: 0.7x10 0.8x10}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 9m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="MusterStoreFailing"}', value: 1}
          - {labels: '{alertname="MusterStoreFilling"}', value: 1}
          - {labels: '{alertname="MusterServiceCertificateExpiring"}', value: 1}
      - {expr: 'count(ALERTS{alertstate="firing", alertname="MusterDown"})', eval_time: 30m, exp_samples: [{labels: '{}', value: 1}]}

  - name: no quorum, from two replicas, and not an election
    interval: 1m
    input_series:
      - {series: 'muster_cluster_phase{cluster="bad", phase="no-quorum", instance="a"}', values: 0 1x5}
      - {series: 'muster_cluster_phase{cluster="bad", phase="no-quorum", instance="b"}', values: 0 1x5}
      - {series: 'muster_cluster_phase{cluster="electing", phase="no-quorum"}', values: 0 0 0 1 0}
    alert_rule_test:
      - alertname: MusterNoQuorum
        eval_time: 3m
        exp_alerts:
          - exp_labels: {cluster: bad, severity: critical}
            exp_annotations: {summary: "bad has no quorum. Run `muster doctor bad`."}

  - name: degraded, and not for one replacement
    interval: 1m
    input_series:
      - {series: 'muster_cluster_phase{cluster="bad", phase="degraded"}', values: 1x40}
      - {series: 'muster_cluster_phase{cluster="replacing", phase="degraded"}', values: 0x25 1x15}
    promql_expr_test:
      - &only_bad
        expr: count by (cluster) (ALERTS{alertstate="firing", cluster!=""})
        eval_time: 40m
        exp_samples: [{labels: '{cluster="bad"}', value: 1}]

  - name: an alarm, and not a member that is down
    interval: 1m
    input_series:
      - {series: 'muster_cluster_findings{cluster="bad", check="alarm", verdict="fault"}', values: 1x40}
      - {series: 'muster_cluster_findings{cluster="replacing", check="member", verdict="fault"}', values: 1x40}
    promql_expr_test: [*only_bad]

  - name: a long wait, and not a standby's
    interval: 1m
    input_series:
      - {series: 'muster_cluster_longest_wait_seconds{cluster="bad"}', values: 0+60x40}
      - {series: 'muster_cluster_members{cluster="bad", state="healthy"}', values: 2x40}
      - {series: 'muster_cluster_max_size{cluster="bad"}', values: 3x40}
      - {series: 'muster_cluster_longest_wait_seconds{cluster="full"}', values: 0+60x40}
      - {series: 'muster_cluster_members{cluster="full", state="healthy"}', values: 3x40}
      - {series: 'muster_cluster_max_size{cluster="full"}', values: 3x40}
      - {series: 'muster_cluster_longest_wait_seconds{cluster="brief"}', values: 0x30 0+60x10}
    promql_expr_test: [*only_bad]

  - name: a stuck lease
    interval: 1m
    input_series:
      - {series: 'muster_cluster_oldest_lease_seconds{cluster="bad"}', values: 1800+60x40}
      - {series: 'muster_cluster_oldest_lease_seconds{cluster="rolling"}', values: 0+60x40}
    promql_expr_test: [*only_bad]

  - name: a member that does not renew, and not a short lifetime
    interval: 1m
    input_series:
      - {series: 'muster_cluster_certificate_expiry_timestamp_seconds{cluster="bad", certificate="member"}', values: 3000x40}
      - {series: 'muster_cluster_certificate_lifetime_seconds{cluster="bad"}', values: 3600x40}
      - {series: 'muster_cluster_certificate_expiry_timestamp_seconds{cluster="renewing", certificate="member"}', values: 3600x19 4800x20}
      - {series: 'muster_cluster_certificate_lifetime_seconds{cluster="renewing"}', values: 3600x40}
    promql_expr_test: [*only_bad]

  - name: an expiring CA
    interval: 1m
    input_series:
      - {series: 'muster_cluster_certificate_expiry_timestamp_seconds{cluster="bad", certificate="ca"}', values: 1000000x40}
      - {series: 'muster_cluster_certificate_expiry_timestamp_seconds{cluster="fresh", certificate="ca"}', values: 2000000x40}
    promql_expr_test: [*only_bad]

  - name: a stale snapshot, and not where none is scheduled
    interval: 1m
    input_series:
      - {series: 'muster_cluster_snapshot_timestamp_seconds{cluster="bad"}', values: 60x40}
      - {series: 'muster_cluster_snapshot_interval_seconds{cluster="bad"}', values: 300x40}
      - {series: 'muster_cluster_snapshot_timestamp_seconds{cluster="fresh"}', values: 0+60x40}
      - {series: 'muster_cluster_snapshot_interval_seconds{cluster="fresh"}', values: 300x40}
      - {series: 'muster_cluster_snapshot_timestamp_seconds{cluster="by-hand"}', values: 60x40}
    promql_expr_test: [*only_bad]

  - name: a failed operation
    interval: 1m
    input_series:
      - {series: 'muster_cluster_operation{cluster="bad", kind="update", state="failed"}', values: 1x40}
      - {series: 'muster_cluster_operation{cluster="busy", kind="update", state="running"}', values: 1x40}
    promql_expr_test: [*only_bad]

  - name: a bucket that keeps failing
    interval: 1m
    input_series:
      - {series: 'muster_cluster_findings{cluster="bad", check="bucket", verdict="warning"}', values: 1x40}
      - {series: 'muster_cluster_findings{cluster="other", check="layout", verdict="warning"}', values: 1x40}
    promql_expr_test: [*only_bad]
