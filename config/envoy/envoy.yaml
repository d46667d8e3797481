# ShieldMesh behind a standalone Envoy (1.36 or later), all on loopback:
#
#   extproc --listen 127.0.0.1:9002 --admin 127.0.0.1:9003
#   envoy -c config/envoy/envoy.yaml
#
#   OPENAI_BASE_URL=http://127.0.0.1:10000/openai/v1
#   ANTHROPIC_BASE_URL=http://127.0.0.1:10000/anthropic
#   GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:10000/gemini
#
# Any other path goes to the cluster "upstream": your own MCP server or
# OpenAI-compatible API. `make run`, the demo and the tests start from this file.

static_resources:
  listeners:
  - name: agents
    address:
      socket_address: {address: 127.0.0.1, port_value: 10000}
    # A second Envoy on this port should fail, not take half of the traffic.
    enable_reuse_port: false
    filter_chains:
    - filters:
      - name: envoy.filters.network.http_connection_manager
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
          stat_prefix: agents
          server_header_transformation: PASS_THROUGH
          http_protocol_options: {enable_trailers: true}
          # The default of five minutes would cut off a thinking model or a quiet MCP stream.
          stream_idle_timeout: 3600s
          # Envoy must answer "Expect: 100-continue" itself: the filter holds the
          # headers until it has the body, so the upstream never could.
          proxy_100_continue: false
          # The filter decides on each upgrade.
          upgrade_configs:
          - upgrade_type: websocket
          # A line for each exchange on which a policy acted, or would have. Remove
          # `filter` to get one for every exchange.
          access_log:
          - name: verdicts
            filter:
              metadata_filter:
                matcher:
                  filter: shieldmesh
                  path: [{key: id}]
                  value: {present_match: true}
                match_if_key_not_found: false
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.access_loggers.stream.v3.StdoutAccessLog
              log_format:
                json_format:
                  time: "%START_TIME%"
                  route: "%ROUTE_NAME%"
                  status: "%RESPONSE_CODE%"
                  shieldmesh: "%DYNAMIC_METADATA(shieldmesh)%"

          http_filters:
          - name: shieldmesh
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExternalProcessor
              # No retry policy: Envoy would buffer every exchange for a replay.
              grpc_service:
                envoy_grpc: {cluster_name: shieldmesh}
              # Without the filter, requests get a 500.
              failure_mode_allow: false
              # Duplex has no timer. This is for the route that buffers, where the
              # default of 200 ms would turn a large request into a 504.
              message_timeout: 30s
              # Only duplex lets the filter hold text back and release it later,
              # free of Envoy's buffer limit. It needs trailers set to SEND.
              processing_mode:
                request_header_mode: SEND
                request_body_mode: FULL_DUPLEX_STREAMED
                request_trailer_mode: SEND
                response_header_mode: SEND
                response_body_mode: FULL_DUPLEX_STREAMED
                response_trailer_mode: SEND
              request_attributes:
              - connection.uri_san_peer_certificate
              - xds.cluster_name
              # The filter's verdict, for the access log.
              metadata_options:
                receiving_namespaces: {untyped: [shieldmesh]}
              # These reach the upstream but not the filter. Do not add x-amz-date:
              # it tells the filter that the body is signed and cannot be edited.
              forward_rules:
                disallowed_headers:
                  patterns:
                  - exact: authorization
                  - exact: proxy-authorization
                  - exact: api-key
                  - exact: x-api-key
                  - exact: x-goog-api-key
                  - exact: x-amz-security-token
                  - exact: cookie
                  - exact: set-cookie
          - name: envoy.filters.http.router
            typed_config:
              "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
              suppress_envoy_headers: true

          # Each route has no timeout, since Envoy's 15 seconds cover the whole
          # reply, and tells the filter where it leads. A policy's hosts are matched
          # against shieldmesh-destination, which a client cannot set. Without it,
          # the filter has to trust the Host header.
          route_config:
            virtual_hosts:
            - name: agents
              domains: ["*"]
              routes:
              - name: openai
                match: {prefix: /openai/}
                route: {cluster: openai, prefix_rewrite: /, host_rewrite_literal: api.openai.com, timeout: 0s}
                typed_per_filter_config:
                  shieldmesh:
                    "@type": &per_route type.googleapis.com/envoy.extensions.filters.http.ext_proc.v3.ExtProcPerRoute
                    overrides:
                      grpc_initial_metadata:
                      - {key: shieldmesh-destination, value: api.openai.com}

              - name: anthropic
                match: {prefix: /anthropic/}
                route: {cluster: anthropic, prefix_rewrite: /, host_rewrite_literal: api.anthropic.com, timeout: 0s}
                typed_per_filter_config:
                  shieldmesh:
                    "@type": *per_route
                    overrides:
                      grpc_initial_metadata:
                      - {key: shieldmesh-destination, value: api.anthropic.com}

              - name: gemini
                match: {prefix: /gemini/}
                route: {cluster: gemini, prefix_rewrite: /, host_rewrite_literal: generativelanguage.googleapis.com, timeout: 0s}
                typed_per_filter_config:
                  shieldmesh:
                    "@type": *per_route
                    overrides:
                      grpc_initial_metadata:
                      - {key: shieldmesh-destination, value: generativelanguage.googleapis.com}

              # Envoy 1.39 keeps response headers that the filter has seen until the
              # first byte of the body, so an MCP client would wait for ever on a
              # silent stream. Here the headers skip the filter; the body does not.
              # Put such a route ahead of each route to an MCP server.
              - name: upstream-event-stream
                match:
                  prefix: /
                  headers:
                  - {name: ":method", string_match: {exact: GET}}
                  - {name: accept, string_match: {contains: text/event-stream, ignore_case: true}}
                route: {cluster: upstream, timeout: 0s}
                typed_per_filter_config:
                  shieldmesh:
                    "@type": *per_route
                    overrides:
                      grpc_initial_metadata: &upstream_destination
                      - {key: shieldmesh-destination, value: "127.0.0.1:8000"}
                      processing_mode:
                        request_header_mode: SEND
                        request_body_mode: FULL_DUPLEX_STREAMED
                        request_trailer_mode: SEND
                        response_header_mode: SKIP
                        response_body_mode: FULL_DUPLEX_STREAMED
                        response_trailer_mode: SEND

              # AWS SigV4 signs Content-Length, which Envoy removes from a duplex
              # request and keeps on a buffered one. It also signs the host and the
              # path, so a route to Bedrock must rewrite neither.
              - name: upstream-signed
                match:
                  prefix: /
                  headers:
                  - {name: authorization, string_match: {prefix: AWS4-}}
                route: {cluster: upstream, timeout: 0s}
                # Above the filter's --max-body, so that the filter refuses first.
                # Envoy 1.36 ignores it here, and gives a 413 at 1 MiB unless the
                # listener's per_connection_buffer_limit_bytes is raised too.
                request_body_buffer_limit: 67108864
                typed_per_filter_config:
                  shieldmesh:
                    "@type": *per_route
                    overrides:
                      grpc_initial_metadata: *upstream_destination
                      processing_mode:
                        request_header_mode: SEND
                        request_body_mode: BUFFERED
                        request_trailer_mode: SEND
                        response_header_mode: SEND
                        response_body_mode: FULL_DUPLEX_STREAMED
                        response_trailer_mode: SEND

              - name: upstream
                match: {prefix: /}
                route: {cluster: upstream, timeout: 0s}
                typed_per_filter_config:
                  shieldmesh:
                    "@type": *per_route
                    overrides:
                      grpc_initial_metadata: *upstream_destination

  clusters:
  - name: shieldmesh
    type: STATIC
    load_assignment:
      cluster_name: shieldmesh
      endpoints:
      - lb_endpoints:
        # For `extproc --listen unix://PATH`, the address is {pipe: {path: PATH}}.
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 9002}}}
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config:
          # Envoy ends each exchange with a reset. At the defaults, it takes 1,000
          # at once for a flood, and breaks the others on that connection.
          http2_protocol_options: {max_outbound_control_frames: 100000, max_outbound_frames: 100000}
    # An exchange counts for as long as it is open, and LLM calls are long: at
    # the default of 1,024, the next one gets a 500.
    circuit_breakers: &circuit_breakers
      thresholds:
      - {max_connections: 100000, max_pending_requests: 100000, max_requests: 100000}

  # If you change this address, change upstream_destination above with it.
  - name: upstream
    type: STATIC
    load_assignment:
      cluster_name: upstream
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: 127.0.0.1, port_value: 8000}}}
    typed_extension_protocol_options:
      envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
        "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
        explicit_http_config: {http_protocol_options: {enable_trailers: true}}
    circuit_breakers: *circuit_breakers

  # The agent speaks plain HTTP, so that the filter can read it, and Envoy
  # originates TLS. It checks a certificate only when it is given both the
  # trusted authorities and the name to expect.
  - name: openai
    type: LOGICAL_DNS
    dns_lookup_family: V4_PREFERRED
    load_assignment:
      cluster_name: openai
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: api.openai.com, port_value: 443}}}
    circuit_breakers: *circuit_breakers
    transport_socket:
      name: envoy.transport_sockets.tls
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
        sni: api.openai.com
        common_tls_context:
          tls_params: {tls_maximum_protocol_version: TLSv1_3}
          validation_context:
            # Debian, Ubuntu and Alpine. On Fedora it is /etc/pki/tls/certs/ca-bundle.crt,
            # on macOS /etc/ssl/cert.pem.
            trusted_ca: &trusted_ca {filename: /etc/ssl/certs/ca-certificates.crt}
            match_typed_subject_alt_names:
            - {san_type: DNS, matcher: {exact: api.openai.com}}

  - name: anthropic
    type: LOGICAL_DNS
    dns_lookup_family: V4_PREFERRED
    load_assignment:
      cluster_name: anthropic
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: api.anthropic.com, port_value: 443}}}
    circuit_breakers: *circuit_breakers
    transport_socket:
      name: envoy.transport_sockets.tls
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
        sni: api.anthropic.com
        common_tls_context:
          tls_params: {tls_maximum_protocol_version: TLSv1_3}
          validation_context:
            trusted_ca: *trusted_ca
            match_typed_subject_alt_names:
            - {san_type: DNS, matcher: {exact: api.anthropic.com}}

  - name: gemini
    type: LOGICAL_DNS
    dns_lookup_family: V4_PREFERRED
    load_assignment:
      cluster_name: gemini
      endpoints:
      - lb_endpoints:
        - endpoint: {address: {socket_address: {address: generativelanguage.googleapis.com, port_value: 443}}}
    circuit_breakers: *circuit_breakers
    transport_socket:
      name: envoy.transport_sockets.tls
      typed_config:
        "@type": type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext
        sni: generativelanguage.googleapis.com
        common_tls_context:
          tls_params: {tls_maximum_protocol_version: TLSv1_3}
          validation_context:
            trusted_ca: *trusted_ca
            match_typed_subject_alt_names:
            - {san_type: DNS, matcher: {exact: generativelanguage.googleapis.com}}
