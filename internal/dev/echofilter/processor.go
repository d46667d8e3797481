package main

import (
	"errors"
	"io"

	filterv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_proc/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
)

type processor struct {
	extprocv3.UnimplementedExternalProcessorServer
}

// Process answers each message once, at once, and without copying a body.
func (processor) Process(stream extprocv3.ExternalProcessor_ProcessServer) error {
	var modes *extprocv3.ProtocolConfiguration
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if modes == nil {
			modes = request.GetProtocolConfig()
		}
		if request.GetObservabilityMode() {
			continue
		}
		if err := stream.Send(reply(request, modes)); err != nil {
			return err
		}
	}
}

func reply(request *extprocv3.ProcessingRequest, modes *extprocv3.ProtocolConfiguration) *extprocv3.ProcessingResponse {
	r := new(extprocv3.ProcessingResponse)
	switch message := request.GetRequest().(type) {
	case *extprocv3.ProcessingRequest_RequestHeaders:
		r.Response = &extprocv3.ProcessingResponse_RequestHeaders{}
	case *extprocv3.ProcessingRequest_RequestBody:
		r.Response = &extprocv3.ProcessingResponse_RequestBody{RequestBody: unchanged(message.RequestBody, modes.GetRequestBodyMode())}
	case *extprocv3.ProcessingRequest_RequestTrailers:
		r.Response = &extprocv3.ProcessingResponse_RequestTrailers{}
	case *extprocv3.ProcessingRequest_ResponseHeaders:
		r.Response = &extprocv3.ProcessingResponse_ResponseHeaders{}
	case *extprocv3.ProcessingRequest_ResponseBody:
		r.Response = &extprocv3.ProcessingResponse_ResponseBody{ResponseBody: unchanged(message.ResponseBody, modes.GetResponseBodyMode())}
	case *extprocv3.ProcessingRequest_ResponseTrailers:
		r.Response = &extprocv3.ProcessingResponse_ResponseTrailers{}
	}
	return r
}

// unchanged lets a chunk through. Only in duplex must its bytes be sent back.
func unchanged(chunk *extprocv3.HttpBody, mode filterv3.ProcessingMode_BodySendMode) *extprocv3.BodyResponse {
	if mode != filterv3.ProcessingMode_FULL_DUPLEX_STREAMED {
		return &extprocv3.BodyResponse{}
	}
	return &extprocv3.BodyResponse{Response: &extprocv3.CommonResponse{BodyMutation: &extprocv3.BodyMutation{
		Mutation: &extprocv3.BodyMutation_StreamedResponse{StreamedResponse: &extprocv3.StreamedBodyResponse{
			Body:        chunk.GetBody(),
			EndOfStream: chunk.GetEndOfStream(),
		}},
	}}}
}
