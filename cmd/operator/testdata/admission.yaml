# Each case is applied with kubectl. Without "refused" it must be admitted.
# Admitted.
- {name: no-spec}
- {name: empty-spec, spec: {}}
- name: blank-values
  spec:
    mode: ""
    failurePolicy: ""
    streaming: ""
    hosts: null
    redaction: {fallback: ""}
    detectors: {promptLeak: {minWords: 0}}
    rules: [{action: Warn, match: {minSeverity: ""}}]
- {name: boolean-schema, spec: {tools: [{match: "*", outputSchema: true}]}}
- {name: hardened, spec: {harden: {enabled: true, canary: true}}}
- {name: route, spec: {targetRefs: [{kind: HTTPRoute, name: chat}]}}
- {name: baseline, kind: ClusterShieldPolicy, spec: {namespaceSelector: {matchLabels: {team: a}}}}
- {name: polled, kind: MCPServerPin, spec: {url: "http://a.tools/mcp", prompts: [], poll: {interval: 5m}}}

# Refused by the CRDs.
- {name: typo, spec: {mdoe: Audit}, refused: 'unknown field "spec.mdoe"'}
- {name: mode, spec: {mode: audit}, refused: 'spec.mode: Unsupported value: "audit"'}
- {name: no-action, spec: {rules: [{name: a}]}, refused: 'spec.rules\[0\].action: Required'}
- {name: empty-match, spec: {rules: [{action: Allow, match: {types: []}}]}, refused: 'match.types.*at least 1'}
- {name: not-hardened, spec: {harden: {canary: true}}, refused: 'no effect without enabled'}
- {name: pins-and-trust, spec: {mcp: {requirePins: true, trustOnFirstUse: true}}, refused: 'spec.mcp.trustOnFirstUse'}
- {name: min-words, spec: {detectors: {promptLeak: {minWords: 3}}}, refused: 'between 4 and 100'}
- {name: bare-kind, spec: {detectors: {pii: {custom: [{kind: badge}]}}}, refused: 'needs a pattern or phrases'}
- {name: port, spec: {istio: {ports: [70000]}}, refused: 'spec.istio.ports\[0\]'}
- {name: route-and-pods, spec: {selector: {}, targetRefs: [{kind: Gateway, name: a}]}, refused: 'routes or workloads'}
- {name: route-and-istio, spec: {istio: {ports: [80]}, targetRefs: [{kind: Gateway, name: a}]}, refused: 'spec.istio'}
- {name: cluster-route, kind: ClusterShieldPolicy, spec: {targetRefs: [{kind: Gateway, name: a}]}, refused: 'cannot be set on a ClusterShieldPolicy'}
- {name: no-url, kind: MCPServerPin, spec: {}, refused: 'spec.url: Required'}
- {name: digest, kind: MCPServerPin, spec: {url: "http://a/", tools: [{name: a, digests: [abc]}]}, refused: 'spec.tools\[0\].digests\[0\]'}
- {name: hasty, kind: MCPServerPin, spec: {url: "http://a/", poll: {interval: 1s}}, refused: 'at least 10s'}
- {name: days, kind: MCPServerPin, spec: {url: "http://a/", poll: {interval: 1d}}, refused: 'spec.poll.interval'}

# Refused by the webhook.
- name: rego
  spec:
    rego: &mistyped |
      package shield

      block contains {"reason": "no"} if input.modle == "x"
  refused: '(?s)spec.rego.*\b3\b.*modle'
- {name: cluster-rego, kind: ClusterShieldPolicy, spec: {rego: *mistyped}, refused: '(?s)spec.rego.*\b3\b.*modle'}
- {name: host, spec: {hosts: ["https://api.example.com"]}, refused: 'spec.hosts\[0\].*no scheme'}
- {name: pii-kind, spec: {detectors: {pii: {kinds: [emial]}}}, refused: 'spec.detectors.pii.*emial'}
- {name: root, namespace: mesh-root, spec: {}, refused: 'Forbidden.*root namespace'}
- name: shared-rego
  spec: {targetRefs: [{kind: HTTPRoute, name: chat}], rego: "package shield"}
  refused: 'Forbidden.*Rego'
- name: namespaces
  kind: ClusterShieldPolicy
  spec: {namespaceSelector: {matchExpressions: [{key: team, operator: Is}]}}
  refused: 'spec.namespaceSelector.matchExpressions\[0\].operator'
- {name: url, kind: MCPServerPin, spec: {url: tickets}, refused: 'spec.url.*not a URL'}
- {name: alias, kind: ClusterMCPServerPin, spec: {url: "http://a/", aliases: ["http://*.a/"]}, refused: 'spec.aliases\[0\].*one host'}
