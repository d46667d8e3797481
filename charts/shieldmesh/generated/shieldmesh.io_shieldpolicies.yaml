---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: shieldpolicies.shieldmesh.io
spec:
  group: shieldmesh.io
  names:
    categories:
    - shieldmesh
    kind: ShieldPolicy
    listKind: ShieldPolicyList
    plural: shieldpolicies
    shortNames:
    - shp
    singular: shieldpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .status.unguardedPods
      name: Unguarded
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Attached")].status
      name: Attached
      priority: 1
      type: string
    - jsonPath: .status.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ShieldPolicy says how LLM and MCP traffic is inspected and what is done
          about the findings.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: Spec is the policy. Without it, this is the default policy.
            properties:
              actionSelector:
                description: ActionSelector limits the tools that may follow each
                  tool's result.
                properties:
                  enabled:
                    description: |-
                      Enabled withholds from the model the tools that the table does not permit, and
                      refuses calls to them and to tools that the request did not declare.
                    type: boolean
                  table:
                    description: |-
                      Table has a row for each tool. An untrusted tool without one permits nothing,
                      and any other tool without one sets no limit.
                    items:
                      description: |-
                        SelectorRow lists what may follow one tool's result. Names are exact, so that a
                        new tool never widens the table.
                      properties:
                        after:
                          description: After is the tool whose result has been read.
                          maxLength: 256
                          minLength: 1
                          type: string
                        allow:
                          description: Allow lists the tools that may then be called.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                      required:
                      - after
                      type: object
                    maxItems: 256
                    type: array
                type: object
                x-kubernetes-validations:
                - message: 'table has no effect without enabled: true'
                  rule: has(self.enabled) && self.enabled || !has(self.table) || size(self.table)
                    == 0
              detectors:
                description: Detectors switches detectors on and off, and tunes them.
                properties:
                  canary:
                    description: |-
                      Canary finds the canary token. By default it reads output, reasoning and
                      tool_call.
                    properties:
                      enabled:
                        description: Enabled switches the detector on or off.
                        type: boolean
                      surfaces:
                        description: Surfaces replaces the detector's default surfaces.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                      token:
                        description: |-
                          Token is a canary of your own, which is looked for even with hardening
                          off. It is made of letters, digits, "-" and "_", at least six of them
                          letters or digits. Without it, harden.canary generates one.
                        maxLength: 128
                        type: string
                    type: object
                  exfiltration:
                    description: |-
                      Exfiltration finds links and markup that carry data out. By default it
                      reads output, reasoning and tool_call.
                    properties:
                      allowedDomains:
                        description: AllowedDomains may be linked to and loaded from,
                          with their subdomains.
                        items:
                          type: string
                        maxItems: 4096
                        type: array
                      enabled:
                        description: Enabled switches the detector on or off.
                        type: boolean
                      surfaces:
                        description: Surfaces replaces the detector's default surfaces.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                    type: object
                  injection:
                    description: |-
                      Injection finds prompt injections. By default it reads every surface but
                      output and reasoning.
                    properties:
                      enabled:
                        description: Enabled switches the detector on or off.
                        type: boolean
                      surfaces:
                        description: Surfaces replaces the detector's default surfaces.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                    type: object
                  injectionTuning:
                    description: InjectionTuning sets thresholds, phrases and patterns
                      for that detector, by surface.
                    items:
                      description: |-
                        InjectionTuning adjusts the injection detector on some surfaces. Where several
                        entries cover a surface, their lists add up, and the first that sets
                        thresholds or classifier decides that field.
                      properties:
                        allowPhrases:
                          description: |-
                            AllowPhrases are harmless wordings, matched as whole words, whatever their
                            case and spacing. Only their own words are excused, not the text around them.
                          items:
                            type: string
                          maxItems: 1024
                          type: array
                        classifier:
                          description: Classifier set to false switches the embedded
                            model off. The rules still run.
                          type: boolean
                        denyPhrases:
                          description: |-
                            DenyPhrases are reported as high findings of kind deny_phrase, also when
                            they are disguised or encoded.
                          items:
                            type: string
                          maxItems: 1024
                          type: array
                        judges:
                          description: |-
                            Judges are larger models that check the text too. Without surfaces, they read
                            user, tool_result and tool_description. The first entry that has them decides.
                          properties:
                            cacheSeconds:
                              description: |-
                                CacheSeconds is how long a verdict is reused. The default is 3600, and zero
                                asks every time.
                              format: int32
                              maximum: 86400
                              minimum: 0
                              type: integer
                            escalate:
                              description: |-
                                Escalate names the endpoints that are sent text with no high finding. A hit
                                by any of them counts.
                              items:
                                pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                                type: string
                              maxItems: 8
                              type: array
                            maxWindows:
                              description: |-
                                MaxWindows is how many windows of one text an endpoint is sent. The rest is
                                an uninspected finding of kind unjudged. The default is 16.
                              format: int32
                              maximum: 128
                              minimum: 0
                              type: integer
                            minScore:
                              description: |-
                                MinScore is the embedded classifier's lowest score at which text is
                                escalated. The default is 0.15. Zero sends everything, and so does
                                switching the classifier off.
                              maximum: 1
                              minimum: 0
                              type: number
                            parallel:
                              description: |-
                                Parallel lets an LLM request leave while escalation runs, and holds the
                                response until the verdicts. The provider then sees text that may be blocked.
                              type: boolean
                            secondary:
                              description: Secondary names an endpoint that can overrule
                                the built-in findings.
                              pattern: ^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$
                              type: string
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .parallel
                            message: needs escalate
                            rule: has(self.escalate) && size(self.escalate) > 0 ||
                              !has(self.parallel) || !self.parallel
                        patterns:
                          description: Patterns adds kinds of your own.
                          items:
                            description: InjectionPattern is a kind of injection given
                              by a regular expression.
                            properties:
                              kind:
                                description: Kind names the findings, in lower snake
                                  case.
                                pattern: ^[a-z0-9][a-z0-9_]{0,127}$
                                type: string
                              pattern:
                                description: |-
                                  Pattern is in RE2 syntax. It is matched against the text as it is written,
                                  and against what is encoded in it.
                                maxLength: 1024
                                minLength: 1
                                type: string
                              severity:
                                description: Severity is that of the findings. The
                                  default is high.
                                enum:
                                - low
                                - medium
                                - high
                                - critical
                                - ""
                                type: string
                            required:
                            - kind
                            - pattern
                            type: object
                          maxItems: 64
                          type: array
                        surfaces:
                          description: |-
                            Surfaces are those that the entry covers. Without it, it covers all. It
                            does not add to the surfaces that the detector reads.
                          items:
                            type: string
                          maxItems: 256
                          type: array
                        thresholds:
                          description: Thresholds turn the classifier's scores into
                            severities.
                          properties:
                            high:
                              description: High is from 0.05 to 1. The default is
                                0.85.
                              maximum: 1
                              minimum: 0.05
                              type: number
                            medium:
                              description: Medium is from 0.05 to 1. The default is
                                0.5.
                              maximum: 1
                              minimum: 0.05
                              type: number
                          type: object
                          x-kubernetes-validations:
                          - fieldPath: .medium
                            message: must not be above high
                            rule: '!has(self.medium) || !has(self.high) || self.medium
                              <= self.high'
                      type: object
                    maxItems: 32
                    type: array
                  pii:
                    description: PII finds personal data. By default it reads output,
                      reasoning and tool_call.
                    properties:
                      custom:
                        description: Custom adds kinds of your own.
                        items:
                          description: CustomKind is a kind of personal data given
                            by a pattern, by phrases, or by both.
                          properties:
                            kind:
                              description: Kind names the findings, in lower snake
                                case.
                              pattern: ^[a-z0-9][a-z0-9_]{0,127}$
                              type: string
                            pattern:
                              description: Pattern is a regular expression in RE2
                                syntax.
                              maxLength: 1024
                              type: string
                            phrases:
                              description: Phrases are matched as whole words, whatever
                                their case and spacing.
                              items:
                                type: string
                              maxItems: 10000
                              type: array
                            severity:
                              description: Severity is that of the findings. The default
                                is medium.
                              enum:
                              - low
                              - medium
                              - high
                              - critical
                              - ""
                              type: string
                          required:
                          - kind
                          type: object
                          x-kubernetes-validations:
                          - message: needs a pattern or phrases
                            rule: has(self.pattern) && size(self.pattern) > 0 || has(self.phrases)
                              && size(self.phrases) > 0
                        maxItems: 256
                        type: array
                      enabled:
                        description: Enabled switches the detector on or off.
                        type: boolean
                      kinds:
                        description: |-
                          Kinds lists the built-in kinds to find. Without it, enabled: true finds
                          email, phone, credit_card, iban and us_ssn.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                      surfaces:
                        description: Surfaces replaces the detector's default surfaces.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                    type: object
                  promptLeak:
                    description: |-
                      PromptLeak finds runs of the system prompt. By default it reads output,
                      reasoning and tool_call.
                    properties:
                      enabled:
                        description: Enabled switches the detector on or off.
                        type: boolean
                      minWords:
                        description: |-
                          MinWords is the length of the shortest run that counts as a leak. The default
                          is 12. Up to that, a whole prompt of eight words or more counts too.
                        format: int32
                        type: integer
                        x-kubernetes-validations:
                        - message: must be between 4 and 100
                          rule: self == 0 || self >= 4 && self <= 100
                      prompts:
                        description: Prompts are protected as well as each request's
                          own system prompt.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                      surfaces:
                        description: Surfaces replaces the detector's default surfaces.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                    type: object
                  secrets:
                    description: Secrets finds credentials. By default it reads every
                      surface.
                    properties:
                      enabled:
                        description: Enabled switches the detector on or off.
                        type: boolean
                      surfaces:
                        description: Surfaces replaces the detector's default surfaces.
                        items:
                          type: string
                        maxItems: 256
                        type: array
                    type: object
                type: object
              exceptions:
                description: Exceptions allow the findings that they match, ahead
                  of the rules, until they expire.
                items:
                  description: |-
                    Exception allows some findings of its own policy for a time. It has no effect on
                    any other policy, so a namespace cannot except the cluster's baseline.
                  properties:
                    expires:
                      description: |-
                        Expires is when the exception ends: a time in RFC 3339, or a date, which
                        stands for the start of that day in UTC.
                      maxLength: 64
                      pattern: ^\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d))?$
                      type: string
                    match:
                      description: Match picks the findings.
                      properties:
                        fingerprints:
                          description: Fingerprints lists exact matched texts, as
                            decisions identify them.
                          items:
                            pattern: ^(text|keyed)-[0-9a-f]{24}$
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        kinds:
                          description: Kinds lists finding kinds. "*" matches any
                            run of characters.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        surfaces:
                          description: Surfaces lists where the text appeared, such
                            as tool_result.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        tools:
                          description: |-
                            Tools lists the tools whose definition, call or result holds the finding.
                            "*" matches any run of characters.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        types:
                          description: Types lists finding types, such as secret.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        workloads:
                          description: |-
                            Workloads lists callers, each as NAMESPACE/NAME or as its mTLS principal. A
                            ShieldPolicy may give just NAME. "*" matches any run of characters.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                      type: object
                      x-kubernetes-validations:
                      - message: needs kinds, tools, workloads or fingerprints
                        rule: has(self.kinds) || has(self.tools) || has(self.workloads)
                          || has(self.fingerprints)
                    name:
                      description: Name identifies the exception in decisions. The
                        default is its place, as "exceptions[0]".
                      maxLength: 63
                      type: string
                    reason:
                      description: Reason tells the next reader why these findings
                        are harmless.
                      maxLength: 1024
                      minLength: 1
                      type: string
                  required:
                  - expires
                  - match
                  - reason
                  type: object
                maxItems: 256
                type: array
              failurePolicy:
                default: Fail
                description: |-
                  FailurePolicy settles an exchange on which no decision could be reached:
                  Fail (the default) refuses it, Ignore lets it through.
                enum:
                - Fail
                - Ignore
                - ""
                type: string
              flows:
                description: Flows tunes flow control, which the labels in tools switch
                  on.
                properties:
                  allowedDestinations:
                    description: |-
                      AllowedDestinations are addresses, hosts, URLs, accounts and names that any
                      sink may be given, wherever they came from. "*" matches any run of characters.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                  labelsFromPins:
                    description: |-
                      LabelsFromPins labels the tools that spec.tools does not by the annotations
                      that an MCPServerPin stores. It switches flow control on.
                    type: boolean
                  maxCallsPerTurn:
                    description: MaxCallsPerTurn is the most tool calls between two
                      messages of the user.
                    format: int32
                    minimum: 0
                    type: integer
                  onRefusal:
                    description: |-
                      OnRefusal is what the agent gets in place of a refused call: Error (the
                      default), or Reply, a normal reply that says why and keeps the other calls.
                    enum:
                    - Error
                    - Reply
                    - ""
                    type: string
                  preset:
                    description: |-
                      Preset says which calls of sinks are refused. Default weighs where each
                      argument came from. Strict refuses them all after an untrusted read, and
                      StrictPrivate adds that to Default once something private has been read too.
                      None leaves it to the policy's own Rego.
                    enum:
                    - Default
                    - Strict
                    - StrictPrivate
                    - None
                    - ""
                    type: string
                type: object
              harden:
                description: Harden adds defences to the system prompt of LLM requests.
                properties:
                  canary:
                    description: Canary also plants a token, whose appearance in a
                      reply proves a leak.
                    type: boolean
                  enabled:
                    description: Enabled appends defensive rules to the system prompt.
                    type: boolean
                  rules:
                    description: Rules are appended after the built-in ones.
                    items:
                      type: string
                    maxItems: 256
                    type: array
                  spotlight:
                    description: Spotlight also wraps tool results in markers that
                      the rules explain as data.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: 'rules, canary and spotlight have no effect without enabled:
                    true'
                  rule: has(self.enabled) && self.enabled || !(has(self.canary) &&
                    self.canary || has(self.spotlight) && self.spotlight || has(self.rules)
                    && size(self.rules) > 0)
              hosts:
                description: |-
                  Hosts limits the policy to requests that go to these hosts, on any port.
                  "*.example.com" matches every subdomain. Without it, every host is selected.
                items:
                  maxLength: 255
                  type: string
                maxItems: 256
                type: array
              istio:
                description: Istio says where in the selected workloads' proxies the
                  filter is attached.
                properties:
                  contexts:
                    description: Contexts lists where the filter is attached. The
                      default is Outbound.
                    items:
                      description: IstioContext is a place in an Istio proxy.
                      enum:
                      - Outbound
                      - Inbound
                      - Gateway
                      - Waypoint
                      type: string
                    maxItems: 4
                    type: array
                  ports:
                    description: |-
                      Ports limits it to these ports. Without it, or with more than 8, every
                      HTTP port is covered.
                    items:
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    maxItems: 64
                    type: array
                type: object
              mcp:
                description: MCP says what is asked of MCP servers that have no pin.
                properties:
                  requirePins:
                    description: RequirePins refuses them.
                    type: boolean
                  trustOnFirstUse:
                    description: |-
                      TrustOnFirstUse pins each to the definitions that it shows first. Every
                      filter process learns them anew.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - fieldPath: .trustOnFirstUse
                  message: cannot be set with requirePins, which refuses the servers
                    that it would trust
                  rule: '!(has(self.requirePins) && self.requirePins && has(self.trustOnFirstUse)
                    && self.trustOnFirstUse)'
              mode:
                default: Enforce
                description: |-
                  Mode is Enforce (the default) or Audit, which decides and records but
                  changes and holds nothing.
                enum:
                - Enforce
                - Audit
                - ""
                type: string
              plan:
                description: Plan fixes the tools for each turn before any untrusted
                  text is read.
                properties:
                  endpoint:
                    description: Endpoint names the chat model that plans. The administrator
                      declares it.
                    maxLength: 63
                    minLength: 1
                    type: string
                  exempt:
                    description: Exempt lists tools that need no place in the plan.
                      "*" matches any run of characters.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                  trustDescriptions:
                    description: |-
                      TrustDescriptions lists the tools whose descriptions the planner may read, in
                      the same way. Of the others it gets only the names.
                    items:
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxItems: 256
                    type: array
                required:
                - endpoint
                type: object
              redaction:
                description: Redaction sets what replaces redacted text.
                properties:
                  fallback:
                    description: |-
                      Fallback is the action when a redaction cannot be made, as in signed
                      reasoning or a SigV4 request: Block (the default) or Warn.
                    enum:
                    - Block
                    - Warn
                    - ""
                    type: string
                  kinds:
                    additionalProperties:
                      type: string
                    description: Kinds gives another text for findings of a kind or,
                      failing that, of a type.
                    type: object
                  text:
                    description: Text replaces each redacted span. The default is
                      "[REDACTED]".
                    maxLength: 256
                    type: string
                type: object
              rego:
                description: |-
                  Rego is a module in package shield. Its sets block, redact and warn add
                  actions to those of the rules and the defaults.
                maxLength: 65536
                type: string
              rules:
                description: |-
                  Rules replace the default action for the findings that they match. The
                  first match wins.
                items:
                  description: Rule sets the action for some findings.
                  properties:
                    action:
                      description: Action is what happens to them.
                      enum:
                      - Block
                      - Redact
                      - Warn
                      - Allow
                      type: string
                    match:
                      description: Match picks findings. An empty match picks all.
                      properties:
                        kinds:
                          description: Kinds lists finding kinds, such as credit_card.
                            "*" matches any run of characters.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        minSeverity:
                          description: MinSeverity is the lowest severity that matches.
                          enum:
                          - low
                          - medium
                          - high
                          - critical
                          - ""
                          type: string
                        surfaces:
                          description: Surfaces lists where the text appeared, such
                            as tool_result.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        tools:
                          description: |-
                            Tools lists the tools whose definition, call or result holds the
                            finding. "*" matches any run of characters.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                        types:
                          description: Types lists finding types, such as secret.
                          items:
                            type: string
                          maxItems: 256
                          minItems: 1
                          type: array
                      type: object
                    name:
                      description: Name identifies the rule in decisions. The default
                        is its place, as "rules[0]".
                      maxLength: 63
                      type: string
                  required:
                  - action
                  type: object
                maxItems: 256
                type: array
              selector:
                description: Selector picks workloads by their labels. Without it,
                  every workload is selected.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              streaming:
                default: Incremental
                description: |-
                  Streaming says how a streamed reply is guarded: Incremental (the
                  default), Buffer or Passthrough.
                enum:
                - Incremental
                - Buffer
                - Passthrough
                - ""
                type: string
              targetRefs:
                description: |-
                  TargetRefs picks routes of Envoy Gateway in the policy's own namespace, in
                  place of workloads.
                items:
                  description: |-
                    TargetRef names a Gateway API object in the policy's namespace. A Gateway stands
                    for those of its HTTPRoutes that are in the same namespace.
                  properties:
                    group:
                      description: Group is gateway.networking.k8s.io.
                      enum:
                      - gateway.networking.k8s.io
                      - ""
                      type: string
                    kind:
                      description: Kind is HTTPRoute or Gateway.
                      enum:
                      - HTTPRoute
                      - Gateway
                      type: string
                    name:
                      description: Name is the object's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - kind
                  - name
                  type: object
                maxItems: 64
                type: array
              tools:
                description: Tools holds settings for tools, by name. The first match
                  wins.
                items:
                  description: ToolSettings labels some tools, and constrains their
                    calls and their results.
                  properties:
                    allowedDestinations:
                      description: AllowedDestinations adds to spec.flows.allowedDestinations,
                        for these tools.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 256
                      type: array
                    destinationArguments:
                      description: |-
                        DestinationArguments names the arguments that say whom or what a sink acts on,
                        beside those that their names and forms give away.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 256
                      type: array
                    labels:
                      description: |-
                        Labels switch flow control on. Others can write the results of an untrusted
                        tool, those of a private one must not leak, and a sink changes something or
                        sends data out. A tool that has labels is trusted unless they say untrusted,
                        and a tool that matches no entry is untrusted.
                      items:
                        enum:
                        - untrusted
                        - private
                        - sink
                        - trusted
                        type: string
                      type: array
                    match:
                      description: Match is the tools' name. "*" matches any run of
                        characters.
                      maxLength: 256
                      minLength: 1
                      type: string
                    maxCallsPerTurn:
                      description: |-
                        MaxCallsPerTurn is the most calls of each of these tools between two messages
                        of the user.
                      format: int32
                      minimum: 0
                      type: integer
                    maxFieldLength:
                      description: |-
                        MaxFieldLength is the most characters that a string in a result may have.
                        Text that is not JSON is one string.
                      format: int32
                      minimum: 0
                      type: integer
                    minimize:
                      description: Minimize shortens the results in LLM requests,
                        and removes old ones.
                      properties:
                        keepFields:
                          description: |-
                            KeepFields lists the fields of a JSON result to keep, such as "items.title".
                            A path leads through every element of an array. Text that is not JSON has none.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        maxLength:
                          description: MaxLength cuts the whole result to this many
                            characters.
                          format: int32
                          minimum: 0
                          type: integer
                        maxStringLength:
                          description: |-
                            MaxStringLength cuts each string of a JSON result to this many characters.
                            Text that is not JSON is one string.
                          format: int32
                          minimum: 0
                          type: integer
                        stubAfterTurns:
                          description: StubAfterTurns replaces it once the user has
                            sent this many more messages.
                          format: int32
                          minimum: 0
                          type: integer
                        stubOnceUsed:
                          description: StubOnceUsed replaces a result with a stub
                            once the model has answered it.
                          type: boolean
                      type: object
                    outputSchema:
                      description: |-
                        OutputSchema is a JSON Schema that results must meet, beside any that the
                        server declares. It also covers JSON that comes as text.
                      x-kubernetes-preserve-unknown-fields: true
                    quarantine:
                      description: Quarantine keeps the raw results from the agent's
                        model.
                      properties:
                        endpoint:
                          description: Endpoint names the chat model that extracts.
                            The administrator declares it.
                          maxLength: 63
                          minLength: 1
                          type: string
                        instructions:
                          description: Instructions are added to the extracting model's
                            system prompt.
                          maxLength: 4096
                          type: string
                        maxTokens:
                          description: MaxTokens bounds its answer. The default is
                            2048.
                          format: int32
                          maximum: 32768
                          minimum: 0
                          type: integer
                        readable:
                          description: |-
                            Readable lists fields, such as "messages.subject", whose free text the agent's
                            model may read all the same.
                          items:
                            maxLength: 256
                            minLength: 1
                            type: string
                          maxItems: 256
                          type: array
                        schema:
                          description: |-
                            Schema is the JSON Schema of the object to extract. A string goes on as it is
                            if an enum, a const, a pattern or the format date, date-time, email or uuid
                            covers all of it. Any other is free text, and goes on as an opaque reference.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - endpoint
                      - schema
                      type: object
                    referenceArguments:
                      description: |-
                        ReferenceArguments names the arguments in which a reference to quarantined
                        text may be expanded. "*" is all of them.
                      items:
                        maxLength: 256
                        minLength: 1
                        type: string
                      maxItems: 256
                      type: array
                  required:
                  - match
                  type: object
                maxItems: 256
                type: array
            type: object
            x-kubernetes-validations:
            - fieldPath: .targetRefs
              message: 'cannot be set with selector: a policy picks routes or workloads'
              rule: '!has(self.targetRefs) || size(self.targetRefs) == 0 || !has(self.selector)'
            - fieldPath: .istio
              message: applies to workloads, so it cannot be set with targetRefs
              rule: '!has(self.targetRefs) || size(self.targetRefs) == 0 || !has(self.istio)'
          status:
            default:
              observedGeneration: -1
            description: Status is written by the operator.
            properties:
              conditions:
                description: Conditions are Ready, Attached and, while it is true,
                  Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentFilters:
                description: CurrentFilters is how many of them have loaded this revision.
                format: int32
                type: integer
              filters:
                description: Filters is the number of filters that the policy selects.
                format: int32
                type: integer
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              revision:
                description: Revision is the digest of the spec, as it appears in
                  decisions.
                type: string
              unguardedPods:
                description: |-
                  UnguardedPods is the number of selected pods that have no filter or, where
                  Istio is installed, no istio-proxy to call it.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
