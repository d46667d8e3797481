# Developer tools, as `go install` takes them. Each builds from its own go.mod,
# checked against Go's checksum database, and none enters the product's go.mod.
golangci-lint     := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
regal             := github.com/open-policy-agent/regal@v0.42.0
controller-gen    := sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
everything-server := github.com/modelcontextprotocol/go-sdk/conformance/everything-server@v1.9.1
