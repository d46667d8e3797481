// Echofilter is an ext_proc server that inspects nothing and changes nothing. It is
// the benchmark's measure of what the hop through any filter costs.
package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"

	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	"google.golang.org/grpc"

	"github.com/shieldmesh/shieldmesh/extproc"
	"github.com/shieldmesh/shieldmesh/internal/guard"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:9002", "gRPC address, or unix://PATH")
	admin := flag.String("admin", "127.0.0.1:9003", "address of /readyz")
	flag.String("policy", "", "ignored, so that the echo can stand in for the filter")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := serve(ctx, *listen, *admin)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "echofilter:", err)
		os.Exit(1)
	}
}

// serve returns when ctx ends or a server fails, and leaves the rest to the
// end of the process.
func serve(ctx context.Context, listen, admin string) error {
	network := "tcp"
	if path, ok := strings.CutPrefix(listen, "unix://"); ok {
		network, listen = "unix", path
	}
	listener, err := new(net.ListenConfig).Listen(ctx, network, listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	server := grpc.NewServer(extproc.ServerOptions(guard.DefaultLimits().Body)...)
	extprocv3.RegisterExternalProcessorServer(server, processor{})

	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})

	failed := make(chan error, 2)
	go func() { failed <- server.Serve(listener) }()
	go func() { failed <- http.ListenAndServe(admin, mux) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}
