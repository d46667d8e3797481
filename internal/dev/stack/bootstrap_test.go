package stack

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

func checkoutRoot(t *testing.T) string {
	root, err := Root()
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// validate has each pinned Envoy check a configuration, which opens no socket.
func validate(t *testing.T, config ...string) {
	for _, version := range []string{EnvoyLatest, EnvoyPrevious} {
		envoy, err := FindEnvoy(t.Context(), version)
		if err != nil {
			t.Fatal(err)
		}
		output, err := exec.Command(envoy, append(config, "--mode", "validate", "--log-level", "warn")...).CombinedOutput()
		if err != nil || strings.Contains(strings.ToLower(string(output)), "deprecated") {
			t.Errorf("Envoy %s: %v\n%s", version, err, output)
		}
	}
}

func TestClustersAreOnlyThoseAskedFor(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		opts Options
		want []string
	}{
		"local upstream": {Options{Upstream: "http://127.0.0.1:8000"}, []string{"shieldmesh", "upstream"}},
		"named upstream": {Options{Upstream: "https://llm.invalid/v1"}, []string{"shieldmesh", "upstream"}},
		"real providers": {Options{RealProviders: true}, []string{"shieldmesh", "openai", "anthropic", "gemini"}},
		"both":           {Options{RealProviders: true, Upstream: "http://[::1]:8000"}, []string{"shieldmesh", "upstream", "openai", "anthropic", "gemini"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b, err := newBootstrap(checkoutRoot(t), tc.opts, "127.0.0.1:9002")
			if err != nil {
				t.Fatal(err)
			}
			var clusters []string
			for _, cluster := range b.Get("static_resources").List("clusters") {
				clusters = append(clusters, cluster["name"].(string))
			}
			if diff := cmp.Diff(tc.want, clusters); diff != "" {
				t.Error(diff)
			}
			text, err := json.Marshal(b.Object)
			if err != nil {
				t.Fatal(err)
			}
			validate(t, "--config-yaml", string(text))
		})
	}
}

func TestReferenceConfigurationIsValidAsWritten(t *testing.T) {
	t.Parallel()
	bundle, err := authorityBundle()
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(checkoutRoot(t), referenceConfig))
	if err != nil {
		t.Fatal(err)
	}
	validate(t, "--config-yaml", strings.ReplaceAll(string(text), "/etc/ssl/certs/ca-certificates.crt", bundle))
}

// spy reports what it is told at the request headers, then lets go.
type spy struct {
	extprocv3.UnimplementedExternalProcessorServer
	seen chan sighting
}

type sighting struct{ destinations, headers []string }

func (s spy) Process(stream extprocv3.ExternalProcessor_ProcessServer) error {
	request, err := stream.Recv()
	if err != nil {
		return err
	}
	seen := sighting{destinations: metadata.ValueFromIncomingContext(stream.Context(), "shieldmesh-destination")}
	for _, header := range request.GetRequestHeaders().GetHeaders().GetHeaders() {
		seen.headers = append(seen.headers, header.GetKey())
	}
	s.seen <- seen
	return nil
}

func TestFilterLearnsTheDestinationButNoCredentials(t *testing.T) {
	t.Parallel()
	upstream := serve(t, mirror)
	for name, tc := range map[string]struct {
		destination, path string
		want              []string
	}{
		"upstream": {"", "/mcp", []string{strings.TrimPrefix(upstream, "http://")}},
		"provider": {"", "/anthropic/v1/models", []string{"api.anthropic.com"}},
		"chosen":   {"tools.example:8080", "/mcp", []string{"tools.example:8080"}},
		"none":     {NoDestination, "/mcp", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			listener, err := net.Listen("tcp", loopback+":0")
			if err != nil {
				t.Fatal(err)
			}
			processor, server := spy{seen: make(chan sighting, 1)}, grpc.NewServer()
			extprocv3.RegisterExternalProcessorServer(server, processor)
			go func() { _ = server.Serve(listener) }()
			defer server.Stop()
			s := start(t, Options{Upstream: upstream, Destination: tc.destination, Processor: listener.Addr().String()})

			request, _ := http.NewRequest(http.MethodGet, s.URL+tc.path, nil)
			for _, header := range []string{"authorization", "x-api-key", "cookie", "x-amz-date", "shieldmesh-destination"} {
				request.Header.Set(header, "from-client")
			}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if reply, _ := io.ReadAll(response.Body); !strings.Contains(string(reply), "from-client") {
				t.Fatalf("the upstream did not get the credentials: %q", reply)
			}

			seen := <-processor.seen
			if !slices.Equal(seen.destinations, tc.want) {
				t.Errorf("destination: got %q, want %q", seen.destinations, tc.want)
			}
			for header, want := range map[string]bool{"authorization": false, "x-api-key": false, "cookie": false, "x-amz-date": true} {
				if got := slices.Contains(seen.headers, header); got != want {
					t.Errorf("the filter sees %s: %t, want %t", header, got, want)
				}
			}
		})
	}
}
