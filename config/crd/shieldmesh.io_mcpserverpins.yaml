---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mcpserverpins.shieldmesh.io
spec:
  group: shieldmesh.io
  names:
    categories:
    - shieldmesh
    kind: MCPServerPin
    listKind: MCPServerPinList
    plural: mcpserverpins
    shortNames:
    - pin
    - pins
    singular: mcpserverpin
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.url
      name: URL
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Drifted")].status
      name: Drifted
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          MCPServerPin lists the approved definitions of one MCP server. Anything else
          that the server offers is withheld. A pin never exempts results from inspection.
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
            description: Spec identifies the server and its approved definitions.
            properties:
              aliases:
                description: Aliases are other URLs of the same server.
                items:
                  type: string
                maxItems: 64
                type: array
              ignoreMeta:
                description: IgnoreMeta names keys of a definition's _meta that are
                  left out of its digest.
                items:
                  type: string
                maxItems: 64
                type: array
              instructions:
                description: Instructions pins the server's instructions. Without
                  it, they are not pinned.
                properties:
                  digests:
                    description: |-
                      Digests are the approved versions. A server without instructions has those
                      of the empty text.
                    items:
                      pattern: ^v1:sha256:[0-9a-f]{64}$
                      type: string
                    maxItems: 16
                    minItems: 1
                    type: array
                  text:
                    description: Text is the approved one, for diffs.
                    type: string
                required:
                - digests
                type: object
              poll:
                description: |-
                  Poll has the operator list the server's definitions itself, so that drift
                  shows before an agent meets it. The administrator must allow the host.
                properties:
                  headersSecret:
                    description: |-
                      HeadersSecret names a Secret in the pin's own namespace. Each of its keys is
                      sent as a header. A Role must let the operator get it, and its annotation
                      shieldmesh.io/poll-url must be the pin's URL.
                    maxLength: 253
                    type: string
                  interval:
                    description: Interval is the time between polls. The default is
                      five minutes.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration of at least 10s, such as 5m
                      rule: duration(self) >= duration('10s')
                type: object
              prompts:
                description: |-
                  Prompts are the approved prompts. An empty list approves none. Without a
                  list, prompts are not pinned.
                items:
                  description: PinnedDefinition is an approved tool or prompt.
                  properties:
                    definition:
                      description: |-
                        Definition is the approved one, as the server lists it. It supplies diffs,
                        schemas and annotations.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    digests:
                      description: |-
                        Digests are the approved versions, each as "v1:sha256:HEX". List two during
                        a rollout.
                      items:
                        pattern: ^v1:sha256:[0-9a-f]{64}$
                        type: string
                      maxItems: 16
                      minItems: 1
                      type: array
                    name:
                      description: Name is the one that the server gives it.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - digests
                  - name
                  type: object
                maxItems: 4096
                type: array
              serverVersion:
                description: |-
                  ServerVersion is the version that the server gave when it was pinned. It is
                  for people, and is not checked.
                type: string
              tools:
                description: Tools are the approved tools.
                items:
                  description: PinnedDefinition is an approved tool or prompt.
                  properties:
                    definition:
                      description: |-
                        Definition is the approved one, as the server lists it. It supplies diffs,
                        schemas and annotations.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    digests:
                      description: |-
                        Digests are the approved versions, each as "v1:sha256:HEX". List two during
                        a rollout.
                      items:
                        pattern: ^v1:sha256:[0-9a-f]{64}$
                        type: string
                      maxItems: 16
                      minItems: 1
                      type: array
                    name:
                      description: Name is the one that the server gives it.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - digests
                  - name
                  type: object
                maxItems: 4096
                type: array
              url:
                description: |-
                  URL is where requests to the server go. Its scheme, case, default port,
                  trailing slash and query do not matter.
                minLength: 1
                type: string
            required:
            - url
            type: object
          status:
            default:
              observedGeneration: -1
            description: Status is written by the operator.
            properties:
              conditions:
                description: Conditions are Ready, Polled and, while they are true,
                  Drifted and Stalled.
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
              drift:
                description: Drift lists the definitions that were seen and are not
                  approved.
                items:
                  description: Drift is a definition that its pin does not approve.
                  properties:
                    definition:
                      description: |-
                        Definition is what was seen, while there is room for it. It is JSON in a
                        string, so that the API server rounds no number.
                      type: string
                    digest:
                      description: Digest is the operator's own digest of what was
                        seen.
                      type: string
                    findings:
                      description: Findings are the detectors' findings in it, as
                        "type/kind (severity)".
                      items:
                        type: string
                      type: array
                    firstSeen:
                      description: FirstSeen is when that was.
                      format: date-time
                      type: string
                    kind:
                      description: Kind is tool, prompt or instructions.
                      type: string
                    name:
                      description: Name is that of the tool or the prompt.
                      type: string
                    namespace:
                      description: |-
                        Namespace is the one that reported it, and the only one that it affects. It
                        is empty if the operator saw it in a poll.
                      type: string
                    pod:
                      description: Pod is the pod that reported it first.
                      type: string
                    severity:
                      description: Severity says how far it is from the approved definition.
                      type: string
                    state:
                      description: State is changed or unknown.
                      type: string
                  required:
                  - digest
                  - firstSeen
                  - kind
                  - severity
                  - state
                  type: object
                type: array
              driftOmitted:
                description: DriftOmitted says that more was seen than there is room
                  to list.
                type: boolean
              observedGeneration:
                description: ObservedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
