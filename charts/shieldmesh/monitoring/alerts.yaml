# Prometheus alert rules. The chart wraps this file in a PrometheusRule, and plain
# Prometheus can load it as it is.
groups:
- name: shieldmesh.traffic
  rules:
  - alert: ShieldMeshFailuresLetThrough
    expr: sum by (namespace, cause) (increase(shieldmesh_failures_total{let_through="true"}[10m])) > 0
    labels: {severity: critical}
    annotations:
      summary: Traffic passed without a decision ({{ $labels.cause }}).
      description: The policy audits, or has failurePolicy Ignore. The decisions with a "failure" say why.
  - alert: ShieldMeshRefusingTraffic
    expr: |
      sum by (namespace) (rate(shieldmesh_decisions_total{action="fail"}[5m]))
        / sum by (namespace) (rate(shieldmesh_decisions_total[5m])) > 0.01
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: '{{ $value | humanizePercentage }} of messages are refused for want of a decision.'
      description: The label "cause" of shieldmesh_failures_total says why.
  - alert: ShieldMeshUninspectedTraffic
    # Media, server-side history, the filter's own calls and traffic that is neither LLM nor MCP are routine.
    expr: |
      sum by (namespace, reason) (rate(shieldmesh_uninspected_total{reason!~"route|image|audio|video|file|server_history|token_ids|own_call"}[10m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: LLM or MCP traffic is not being read ({{ $labels.reason }}).
      description: '"unmatched" means that no policy selects it. Other reasons name a limit, an encoding or a body mode.'
  - alert: ShieldMeshBlockSpike
    expr: |
      sum by (namespace) (rate(shieldmesh_decisions_total{action="block"}[10m])) > 0.02
      unless
      sum by (namespace) (rate(shieldmesh_decisions_total{action="block"}[10m]))
        < 5 * sum by (namespace) (rate(shieldmesh_decisions_total{action="block"}[6h] offset 1h))
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Blocks are at five times their usual rate, or more.
      description: This is an attack or a false positive. The decisions name the rule.
  - alert: ShieldMeshSlow
    expr: histogram_quantile(0.99, sum by (namespace, phase, le) (rate(shieldmesh_added_latency_seconds_bucket[5m]))) > 0.5
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: One {{ $labels.phase }} in a hundred waits {{ $value | humanizeDuration }} for the filter.
      description: Look at the filter's CPU, its cache hits, and any model that a policy calls.
  - alert: ShieldMeshDroppingDecisions
    expr: |
      sum by (namespace, pod) (increase(shieldmesh_decisions_dropped_total[10m]) + increase(shieldmesh_otlp_logs_dropped_total[10m])) > 0
    labels: {severity: warning}
    annotations:
      summary: Decisions of {{ $labels.pod }} are being lost.
      description: Standard output or the OTLP receiver is too slow, or is away. Traffic is not affected.
  - alert: ShieldMeshUnreachable
    # These are Envoy's own counters, under Envoy's default tags.
    expr: |
      sum by (namespace, pod) (increase(envoy_http_ext_proc_streams_failed[5m])) > 0
      or sum by (namespace, pod) (increase(envoy_http_ext_proc_failure_mode_allowed[5m])) > 0
    labels: {severity: critical}
    annotations:
      summary: Envoy cannot use its external processor.
      description: Enforced traffic gets a 500, and audited traffic passes unseen.

- name: shieldmesh.configuration
  rules:
  - alert: ShieldMeshPolicyMatchesNothing
    expr: max by (policy, reason) (shieldmesh_policy_status{reason=~"NoMatch|NoFilters|NotAttached"}) == 1
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: The policy {{ $labels.policy }} guards nothing ({{ $labels.reason }}).
      description: Its condition Ready says what is missing.
  - alert: ShieldMeshUnguardedPods
    expr: max by (policy) (shieldmesh_policy_unguarded_pods) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: '{{ $value }} pods of the policy {{ $labels.policy }} have no filter, or no proxy to call it.'
      description: Pods get the sidecar only when they are created.
  - alert: ShieldMeshStaleRevision
    expr: |
      max by (policy) (shieldmesh_policy_filters{state="stale"}) > 0
      or max by (policy) (shieldmesh_policy_status{reason="Refused"}) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Some filters do not have the current revision of {{ $labels.policy }}.
      description: Its condition Ready, and those filters' logs, say why.
  - alert: ShieldMeshOperatorUnreachable
    expr: time() - shieldmesh_operator_last_contact_timestamp_seconds > 120
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The filter of {{ $labels.pod }} gets nothing from the operator.
      description: Its last snapshot stays in force, and changes do not reach it.
  - alert: ShieldMeshReloadFailed
    expr: sum by (namespace, pod) (increase(shieldmesh_policy_reloads_total{result="error"}[10m])) > 0
    labels: {severity: warning}
    annotations:
      summary: A filter could not load its new policies.
      description: The last good ones stay in force. Its log names the fault.
  - alert: ShieldMeshPinDrift
    expr: max by (pin) (shieldmesh_pin_drift) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The server of {{ $labels.pin }} offers {{ $value }} definitions that are not approved.
      description: Review them with shieldctl pin diff.
