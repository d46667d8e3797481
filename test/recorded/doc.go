// Package recorded replays traffic that was recorded from real providers. Its tests
// need the build tag "recorded", and the recordings' directory in SHIELDMESH_TRAFFIC:
//
//	make test-recorded TRAFFIC=DIR
//
// Each *.jsonl.gz there has one exchange a line, with the fields source, api,
// method, path, request, status, content_type, and response or response_b64.
package recorded
