// Package stack starts real Envoy and the filter as child processes on
// loopback, for the tests, the demo, the benchmark and `make run`.
//
//	upstream := httptest.NewServer(handler)
//	s, err := stack.Start(ctx, stack.Options{Upstream: upstream.URL, Mode: stack.Buffered})
//	if err != nil { … }
//	defer s.Stop()
//	resp, err := http.Post(s.URL+"/v1/chat/completions", "application/json", body)
//	decision, err := s.AwaitDecision(ctx, resp.Header.Get("x-shield-decision-id"))
//
// Envoy's configuration is config/envoy/envoy.yaml with every route pointed at
// the upstream. Paths arrive there unchanged, but for the prefixes /openai,
// /anthropic and /gemini, which are stripped, and which the filter takes for
// those providers' hosts. The providers' own clusters are removed unless
// [Options.RealProviders] is set, so nothing resolves or dials them.
//
// The package works from any directory inside the checkout. On first use it
// builds the filter and, if need be, downloads Envoy into .tools. Any number of
// stacks may run at once, in one process or in several. On Linux the children
// die with their parent, however it ends.
package stack
