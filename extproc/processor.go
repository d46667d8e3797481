package extproc

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// errLetGo asks for the stream to be closed with OK.
var errLetGo = errors.New("the rest of the exchange needs no processing")

// processor handles the messages of one exchange.
type processor struct {
	server *Server
	stream extprocv3.ExternalProcessor_ProcessServer
	// ctx ends with the stream, or when the server aborts.
	ctx    context.Context
	cancel context.CancelFunc

	// mu keeps an abort out of the middle of a message.
	mu                sync.Mutex
	exchange          *guard.Exchange
	request, response leg
	observing         bool
	observation       Observation
	verdict           verdict
	// answered says that an immediate response has ended the exchange.
	answered bool
	aborted  bool
	// watching says that a goroutine waits for the request's judges.
	watching bool
	// probe is nil for an ordinary request.
	probe *probe
}

func (p *processor) handle(m *extprocv3.ProcessingRequest) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.watchVerdict()
	defer p.followProbe(false)
	switch {
	case p.answered:
		return nil
	case p.aborted || p.exchange == nil && p.server.aborting.Err() != nil:
		return status.Error(codes.Unavailable, "the filter is shutting down")
	case p.exchange == nil && m.GetRequestHeaders() == nil:
		return status.Error(codes.FailedPrecondition, "ShieldMesh needs request_header_mode: SEND")
	case p.answersProbe():
		return p.probeRest(m)
	}
	switch r := m.GetRequest().(type) {
	case *extprocv3.ProcessingRequest_RequestHeaders:
		return p.requestHeaders(m, r.RequestHeaders)
	case *extprocv3.ProcessingRequest_RequestBody:
		return p.request.body(r.RequestBody)
	case *extprocv3.ProcessingRequest_RequestTrailers:
		return p.request.trailers()
	case *extprocv3.ProcessingRequest_ResponseHeaders:
		return p.responseHeaders(r.ResponseHeaders)
	case *extprocv3.ProcessingRequest_ResponseBody:
		return p.response.body(r.ResponseBody)
	case *extprocv3.ProcessingRequest_ResponseTrailers:
		return p.response.trailers()
	default:
		return status.Error(codes.Unimplemented, "unknown ext_proc message")
	}
}

func (p *processor) requestHeaders(m *extprocv3.ProcessingRequest, headers *extprocv3.HttpHeaders) error {
	if p.exchange != nil {
		return status.Error(codes.InvalidArgument, "request headers came twice")
	}
	header := readHeader(headers.GetHeaders())
	method, path := header.Get(":method"), header.Get(":path")
	// Without them, every exchange would look unrelated, and pass.
	if method == "" || path == "" && method != http.MethodConnect {
		return status.Error(codes.FailedPrecondition, "ShieldMesh needs the :method and :path headers; see forward_rules")
	}
	p.begin(m, header)
	x, end := p.exchange, headers.GetEndOfStream()
	head := wire.NewHead(method, path, header, !end)
	step := x.RequestHeaders(head)
	if p.answersProbe() {
		return p.probeHeaders(step, end)
	}

	var override *filterv3.ProcessingMode
	if x.Unrelated() && step.Reply == nil {
		// Only here is an OK close safe: later, it can lose bytes that are under way.
		if end || head.IsUpgrade() {
			return errLetGo
		}
		override = &filterv3.ProcessingMode{ResponseHeaderMode: filterv3.ProcessingMode_SKIP}
	}
	return p.request.headers(step, end, override)
}

func (p *processor) begin(m *extprocv3.ProcessingRequest, header wire.Header) {
	requestMode, responseMode := p.server.assumed, p.server.assumed
	if config := m.GetProtocolConfig(); config != nil {
		requestMode, responseMode = config.GetRequestBodyMode(), config.GetResponseBodyMode()
	} else if m.GetObservabilityMode() {
		requestMode, responseMode = modeStreamed, modeStreamed
	}
	p.observing = m.GetObservabilityMode()
	attributes := attributesOf(m)
	to := destination(p.stream.Context(), attributes, header)
	if p.server.observe != nil {
		p.observation = p.server.observe(to, header)
	}
	x := p.server.engine.Begin(guard.Transport{
		Request: accessOf(requestMode), Response: accessOf(responseMode), Observing: p.observing,
		Destination: to,
		Decided:     p.decided,
		Principal:   attributes["connection.uri_san_peer_certificate"].GetStringValue(),
		Route:       attributes["xds.route_name"].GetStringValue(),
		Context:     p.ctx,
	})
	p.exchange, p.probe = x, newProbe(header)
	p.request = leg{processor: p, mode: requestMode}
	p.response = leg{processor: p, mode: responseMode, isResponse: true}
}

func (p *processor) responseHeaders(headers *extprocv3.HttpHeaders) error {
	if p.response.sawHeaders || p.response.sawBody {
		return status.Error(codes.InvalidArgument, "response headers came twice, or after the body")
	}
	header := readHeader(headers.GetHeaders())
	code, err := strconv.Atoi(header.Get(":status"))
	if err != nil {
		return status.Error(codes.InvalidArgument, "ShieldMesh needs the :status header")
	}
	x, end := p.exchange, headers.GetEndOfStream()
	if p.observation != nil {
		p.observation.Responded(code, header)
	}
	step := x.ResponseHeaders(code, header, end)

	// Envoy would buffer a stream to its end. It may refuse the override without
	// saying so; the body then comes as one last chunk, which is handled alike.
	var override *filterv3.ProcessingMode
	if p.response.mode == modeBuffered && !end {
		if x.Streaming() {
			p.response.mode = modeStreamed
			override = &filterv3.ProcessingMode{
				RequestBodyMode: p.request.mode, ResponseBodyMode: modeStreamed, ResponseTrailerMode: filterv3.ProcessingMode_SEND,
			}
		} else if x.ResponseUnread() {
			override = &filterv3.ProcessingMode{RequestBodyMode: p.request.mode}
		}
	}
	return p.response.headers(step, end, override)
}

func (p *processor) send(reply *extprocv3.ProcessingResponse) error {
	if p.observing {
		return nil
	}
	reply.DynamicMetadata = p.verdict.news()
	return p.stream.Send(reply)
}

// answer ends the exchange with a response of our own.
func (p *processor) answer(reply *wire.Reply) error {
	p.answered = true
	return p.send(immediateResponse(reply))
}

// abort runs beside the handler, which may be waiting for Envoy.
func (p *processor) abort() {
	p.cancel() // The handler may also be waiting for a model.
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.exchange == nil || p.answered || p.aborted {
		p.aborted = true
		return
	}
	p.aborted = true
	request, response := p.exchange.Abort()
	// If Envoy is gone, there is nobody left to tell.
	_ = p.request.interrupt(request)
	_ = p.response.interrupt(response)
}

func (p *processor) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.answered = true
	if p.exchange != nil {
		p.followProbe(true)
		p.exchange.Close()
	}
	if p.observation != nil {
		p.observation.End()
	}
}
