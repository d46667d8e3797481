package stack

import "io"

// Options describes a stack. Only Upstream is required.
type Options struct {
	// Upstream is the http or https URL to which every route leads. Its path is
	// ignored. Certificates are checked against SSL_CERT_FILE or the system's.
	Upstream string
	// RealProviders leaves the routes to OpenAI, Anthropic and Gemini as they
	// are, and makes Upstream optional. Tests must not set it.
	RealProviders bool
	// Destination is the host[:port] that the filter is told the upstream is.
	// The default is the truth; see also [NoDestination].
	Destination string
	// Port is where Envoy listens. Zero picks a free one.
	Port int

	// Mode is how Envoy hands bodies to the filter. The default is [Duplex].
	Mode Mode
	// EnvoyVersion picks a pinned Envoy, as in [FindEnvoy].
	EnvoyVersion string
	// Concurrency is the number of Envoy's workers. The default is one.
	Concurrency int
	// Edit may change Envoy's configuration, after every other option has.
	Edit func(Bootstrap)

	// Policies are files or directories, each passed to the filter as --policy.
	Policies []string
	// FilterFlags are appended to the filter's arguments.
	FilterFlags []string
	// FilterEnv adds NAME=VALUE entries to the filter's environment.
	FilterEnv []string
	// FilterBinary replaces cmd/extproc with a program that takes the same
	// --listen and --admin, and serves /readyz. See [Build].
	FilterBinary string
	// UnixSocket connects Envoy to the filter by a Unix socket instead of TCP.
	UnixSocket bool
	// Processor is the IP:PORT or unix://PATH of an ext_proc server that is
	// already running. No filter is started then.
	Processor string

	// Stdout and Stderr, if set, get the filter's decisions and logs as they are
	// written, and the stack keeps no copy.
	Stdout, Stderr io.Writer
}

// NoDestination as [Options.Destination] tells the filter nothing, so that it
// falls back on the request's Host header.
const NoDestination = "-"
