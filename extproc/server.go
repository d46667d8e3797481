// Package extproc speaks Envoy's external processing protocol, in each of its body
// modes, on behalf of the guard.
package extproc

import (
	"context"
	"errors"
	"io"
	"runtime"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// Server is the ext_proc service.
type Server struct {
	extprocv3.UnimplementedExternalProcessorServer

	engine   *guard.Engine
	assumed  BodyMode
	aborting context.Context //nolint:containedctx // It is the server's lifetime, not a call's.
	abort    context.CancelFunc
	observe  func(destination string, header wire.Header) Observation
}

// NewServer returns a server. assumed is the body mode of an Envoy that does not
// state its own, as those before 1.34 do not.
func NewServer(engine *guard.Engine, assumed BodyMode) *Server {
	s := &Server{engine: engine, assumed: assumed}
	s.aborting, s.abort = context.WithCancel(context.Background())
	return s
}

// ServerOptions returns the gRPC settings for bodies of up to maxBodyBytes.
func ServerOptions(maxBodyBytes int) []grpc.ServerOption {
	const window, ioBuffer = 4 << 20, 256 << 10
	return []grpc.ServerOption{
		// In BUFFERED mode a body is one message. One that is over our limit
		// should get our refusal, not gRPC's, and one that is not ours should pass.
		grpc.MaxRecvMsgSize(2*max(maxBodyBytes, guard.DefaultLimits().Body) + 1<<20),
		grpc.ForceServerCodecV2(newCodec()),
		grpc.StaticStreamWindowSize(window / 4),
		grpc.StaticConnWindowSize(window),
		grpc.ReadBufferSize(ioBuffer),
		grpc.WriteBufferSize(ioBuffer),
		// Workers keep the stacks that Rego and the parsers have grown.
		grpc.NumStreamWorkers(uint32(32 * runtime.GOMAXPROCS(0))),
	}
}

// Abort ends every open exchange, and every later one, as its failure policy asks.
func (s *Server) Abort() { s.abort() }

// Process handles one HTTP exchange. Returning nil tells Envoy to forward the rest
// unseen, so it does that only once Envoy is done or the guard has let go.
func (s *Server) Process(stream extprocv3.ExternalProcessor_ProcessServer) (err error) {
	p := &processor{server: s, stream: stream}
	p.ctx, p.cancel = context.WithCancel(stream.Context())
	defer p.cancel()
	defer func() {
		if recover() != nil {
			err = status.Error(codes.Internal, "the filter panicked")
		}
	}()
	defer p.close()
	defer context.AfterFunc(s.aborting, p.abort)()
	for {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := p.handle(message); errors.Is(err, errLetGo) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
