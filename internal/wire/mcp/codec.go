package mcp

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const methodCall = "tools/call"

// codec reads one exchange.
type codec struct {
	head   *wire.Head
	memory *memory
	// certain says that the exchange is known to be MCP.
	certain bool
	// server is where the messages go, and announced says that a stream told us so.
	server    origin
	announced bool
	// legacy marks a POST of HTTP+SSE, whose answers come on the stream.
	legacy bool
	memo   any

	// requests are those of the request body, and byID indexes them.
	requests []request
	byID     map[string]int
	batch    bool
	// mismatch says that the headers contradict the body.
	mismatch bool
	// notifies says that the request body holds notifications, which need no answer.
	notifies bool
	// answering holds the requests that the event in hand answers.
	answering []*request
}

// request is a client's request that awaits its response.
type request struct {
	origin
	// id is in JSON's spelling, so that it is echoed exactly.
	id        string
	arguments []byte
	// wantsTask says that the client expects a task, not a tool's result.
	wantsTask bool
	answered  bool
}

func (*codec) API() string { return "mcp" }

func (c *codec) ExpectsReceipt() bool { return c.legacy || c.head.HasBody && len(c.requests) == 0 }

func (c *codec) Request(root jsondoc.Value) []wire.Message {
	c.certain, c.batch = true, root.Kind() == jsondoc.Array
	return c.readAll(root, c.readFromClient)
}

func (c *codec) Response(root jsondoc.Value) []wire.Message { return c.readAll(root, c.readFromServer) }

// maxBatch bounds a batch, as each of its messages is decided on its own.
const maxBatch = 1000

func (c *codec) readAll(root jsondoc.Value, read func(*wire.Message, jsondoc.Value)) []wire.Message {
	var messages []wire.Message
	for item := range root.Each() {
		m := wire.Message{RPC: &wire.RPC{Root: item, Path: c.server.path, Query: c.server.query, Memo: &c.memo}}
		if len(messages) == maxBatch {
			m.RPC.Root = root
			m.Gaps = []wire.Gap{{Kind: wire.GapTooLarge, Detail: "the batch has more than 1000 messages"}}
			return append([]wire.Message{m}, messages...)
		}
		read(&m, item)
		messages = append(messages, m)
	}
	return messages
}

func (c *codec) authority() string { return c.head.Tenant + " " + c.head.Header.Get(":authority") }

func (c *codec) sessionID() string {
	return cmp.Or(c.head.Header.Get("mcp-session-id"), c.server.session)
}

var envelopeFields = []string{"jsonrpc", "id", "method", "params", "result", "error"}

func (c *codec) readFromClient(m *wire.Message, message jsondoc.Value) {
	part := wire.Part{Surface: surface.ToolCall}
	id, method, params := message.Get("id"), message.Get("method").Text(), message.Get("params")
	m.RPC.Method = method
	readClientParams(m, method, params)
	readAnswer(m, part, message.Get("result"))
	m.AddValue(part, message.Get("error"))
	m.AddOthers(part, message, envelopeFields...)

	switch rawID := string(id.Raw()); {
	case !id.Exists():
		c.notifies = c.notifies || strings.HasPrefix(method, "notifications/")
	case method == "":
		// The server is waiting for this answer, so it gets an error instead.
		m.RPC.Refuse = func(r wire.Refusal) string { return errorResponse(rawID, codeOf(r), r.Message) }
	default:
		c.await(m, id, params)
		if c.legacy {
			m.RPC.Refuse = func(r wire.Refusal) string { return doomedCall(rawID, r) }
		}
	}
	if loose := c.readMirrors(m, method, params); loose {
		m.RPC.Refuse = nil // The header would go along with a stand-in.
	}
}

// await notes a request, for its response.
func (c *codec) await(m *wire.Message, id, params jsondoc.Value) {
	r := request{
		origin: origin{method: m.RPC.Method, tool: m.RPC.Tool, cursor: fingerprint(params.Get("cursor").Text())},
		id:     string(id.Raw()), arguments: m.RPC.Arguments, wantsTask: params.Get("task").Exists(),
	}
	if task := params.Get("taskId"); task.Exists() {
		r.tool = c.memory.recall("task", c.authority(), c.server.path, task.Text()).tool
	}
	if c.byID == nil {
		c.byID = map[string]int{}
	}
	c.byID[idKey(id)], c.requests = len(c.requests), append(c.requests, r)
	if session := c.sessionID(); session != "" {
		c.memory.remember(r.origin, "request", c.authority(), session, idKey(id))
	}
}

// idKey ignores the differences between 1, 1.0 and "1", as some clients do.
func idKey(id jsondoc.Value) string {
	text := string(id.Raw())
	if id.Kind() == jsondoc.String {
		text = id.Text()
	}
	if n, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && n == math.Trunc(n) && math.Abs(n) < 1<<53 {
		return strconv.FormatInt(int64(n), 10)
	}
	return text
}

// requestOf returns the request that a response answers, as far as it is known.
func (c *codec) requestOf(id jsondoc.Value) *request {
	if i, ok := c.byID[idKey(id)]; ok {
		return &c.requests[i]
	}
	var earlier origin
	if session := c.sessionID(); session != "" {
		earlier = c.memory.recall("request", c.authority(), session, idKey(id))
	}
	if earlier.method == "" && len(c.requests) == 1 {
		return &c.requests[0]
	}
	return &request{origin: earlier}
}

func (c *codec) readFromServer(m *wire.Message, message jsondoc.Value) {
	id, result, params := message.Get("id"), message.Get("result"), message.Get("params")
	rawID, method := string(id.Raw()), message.Get("method").Text()
	m.RPC.Method = method
	// A client may take it for a response even if it names a method.
	isResponse := method == "" || id.Exists() && result.Exists()
	switch {
	case isResponse:
		r := c.requestOf(id)
		m.RPC.Method, m.RPC.Tool, m.RPC.Arguments, m.RPC.Cursor = r.method, r.tool, r.arguments, r.cursor
		if !id.Exists() {
			rawID = cmp.Or(r.id, "null")
		}
		asResult := rawID != "null" && (r.expectsToolResult() || r.method == "" && isToolResult(result))
		typed := c.isStateless() || result.Get("resultType").Exists()
		m.RPC.Refuse = func(refusal wire.Refusal) string { return refusalResponse(rawID, refusal, asResult, typed) }
		c.answering = append(c.answering, r)
	case id.Exists():
		m.RPC.Refuse = func(r wire.Refusal) string { return doomedRequest(rawID, r) }
	case method == "notifications/tasks" && (params.Get("result").Exists() || params.Get("error").Exists()):
		m.RPC.Refuse = func(r wire.Refusal) string { return c.refusedTask(params, r) }
	default:
		m.RPC.Refuse = func(wire.Refusal) string { return "" }
	}
	c.followTask(m, result, params)

	part := wire.Part{Surface: surface.ToolResult, Tool: m.RPC.Tool}
	readResult(m, part, result)
	readServerParams(m, part, method, params)
	m.AddValue(part, message.Get("error"))
	m.AddOthers(part, message, envelopeFields...)
	if isResponse && m.RPC.Method == methodCall && isFinished(result) && !isToolResult(result) {
		m.RPC.Results = append(m.RPC.Results, result)
	}
	revision := c.head.Header.Get("mcp-protocol-version")
	m.RPC.Unstructured = revision != "" && revision < "2025-06-18"
}

// followTask ties a task to the tool whose call started it.
func (c *codec) followTask(m *wire.Message, result, params jsondoc.Value) {
	ids := []jsondoc.Value{result.Get("taskId"), result.Get("task").Get("taskId"), params.Get("taskId")}
	i := slices.IndexFunc(ids, jsondoc.Value.Exists)
	if i < 0 {
		return
	}
	key := []string{"task", c.authority(), c.server.path, ids[i].Text()}
	if m.RPC.Method == methodCall {
		c.memory.remember(origin{tool: m.RPC.Tool}, key...)
	} else if m.RPC.Tool == "" {
		m.RPC.Tool = c.memory.recall(key...).tool
	}
}

func (r *request) expectsToolResult() bool {
	return r.method == methodCall && !r.wantsTask || r.method == "tasks/result"
}

// isStateless reports whether the revision is 2026-07-28 or later.
func (c *codec) isStateless() bool { return c.head.Header.Get("mcp-protocol-version") >= "2026-07-28" }
