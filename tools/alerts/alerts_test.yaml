# Cases for `promtool test rules`. Each asks which alerts are firing.
rule_files: [../../charts/shieldmesh/monitoring/alerts.yaml]
tests:
- name: a quiet cluster, with routine blocks, images and calls to a judge
  interval: 1m
  input_series:
  - {series: 'shieldmesh_decisions_total{namespace="a",action="allow"}', values: 0+600x480}
  - {series: 'shieldmesh_decisions_total{namespace="a",action="block"}', values: 0+6x480}
  - {series: 'shieldmesh_uninspected_total{namespace="a",reason="image"}', values: 0+60x480}
  - {series: 'shieldmesh_uninspected_total{namespace="a",reason="own_call"}', values: 0+60x480}
  - {series: 'shieldmesh_failures_total{namespace="a",cause="rego",let_through="true"}', values: 0+0x480}
  - {series: 'shieldmesh_operator_last_contact_timestamp_seconds{pod="p"}', values: 0+60x480}
  - {series: 'shieldmesh_policy_status{policy="a/p",reason="FiltersCurrent"}', values: 1+0x480}
  - {series: 'shieldmesh_policy_filters{policy="a/p",state="stale"}', values: 0+0x475 2 2 2 2 2}
  promql_expr_test:
  - {expr: 'ALERTS{alertstate="firing"}', eval_time: 8h, exp_samples: []}

- name: everything goes wrong
  interval: 1m
  input_series:
  - {series: 'shieldmesh_decisions_total{namespace="a",action="block"}', values: 0+60x60}
  - {series: 'shieldmesh_decisions_total{namespace="a",action="fail"}', values: 0+6x60}
  - {series: 'shieldmesh_uninspected_total{namespace="a",reason="unmatched"}', values: 0+1x60}
  - {series: 'shieldmesh_failures_total{namespace="a",cause="rego",let_through="true"}', values: 0+0x55 1+0x5}
  - {series: 'shieldmesh_added_latency_seconds_bucket{phase="request",le="0.5"}', values: 0+90x60}
  - {series: 'shieldmesh_added_latency_seconds_bucket{phase="request",le="1"}', values: 0+100x60}
  - {series: 'shieldmesh_added_latency_seconds_bucket{phase="request",le="+Inf"}', values: 0+100x60}
  - {series: 'shieldmesh_decisions_dropped_total{pod="p"}', values: 0+0x60}
  - {series: 'shieldmesh_otlp_logs_dropped_total{pod="p"}', values: 0+1x60}
  - {series: 'envoy_http_ext_proc_failure_mode_allowed{pod="p"}', values: 0+1x60}
  - {series: 'shieldmesh_operator_last_contact_timestamp_seconds{pod="p"}', values: 60+0x60}
  - {series: 'shieldmesh_policy_reloads_total{pod="p",result="error"}', values: 0+1x60}
  - {series: 'shieldmesh_policy_status{policy="a/p",reason="NoMatch"}', values: 1+0x60}
  - {series: 'shieldmesh_policy_filters{policy="a/q",state="stale"}', values: 1+0x60}
  - {series: 'shieldmesh_policy_unguarded_pods{policy="a/q"}', values: 1+0x60}
  - {series: 'shieldmesh_pin_drift{pin="a/tickets"}', values: 1+0x60}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 1h
    exp_samples:
    - {labels: '{alertname="ShieldMeshFailuresLetThrough"}', value: 1}
    - {labels: '{alertname="ShieldMeshRefusingTraffic"}', value: 1}
    - {labels: '{alertname="ShieldMeshUninspectedTraffic"}', value: 1}
    - {labels: '{alertname="ShieldMeshBlockSpike"}', value: 1}
    - {labels: '{alertname="ShieldMeshSlow"}', value: 1}
    - {labels: '{alertname="ShieldMeshDroppingDecisions"}', value: 1}
    - {labels: '{alertname="ShieldMeshUnreachable"}', value: 1}
    - {labels: '{alertname="ShieldMeshPolicyMatchesNothing"}', value: 1}
    - {labels: '{alertname="ShieldMeshUnguardedPods"}', value: 1}
    - {labels: '{alertname="ShieldMeshStaleRevision"}', value: 1}
    - {labels: '{alertname="ShieldMeshOperatorUnreachable"}', value: 1}
    - {labels: '{alertname="ShieldMeshReloadFailed"}', value: 1}
    - {labels: '{alertname="ShieldMeshPinDrift"}', value: 1}
