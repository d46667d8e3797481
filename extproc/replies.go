package extproc

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	extprocv3 "github.com/envoyproxy/go-control-plane/envoy/service/ext_proc/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// errStranded fails an exchange that would otherwise end as if it were whole.
var errStranded = status.Error(codes.FailedPrecondition,
	"trailers ended a STREAMED body while bytes were held; use FULL_DUPLEX_STREAMED")

func (l *leg) headersReply(edit *guard.HeadEdit) *extprocv3.ProcessingResponse {
	reply := &extprocv3.HeadersResponse{Response: commonResponse(edit, nil)}
	if l.isResponse {
		return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_ResponseHeaders{ResponseHeaders: reply}}
	}
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_RequestHeaders{RequestHeaders: reply}}
}

func (l *leg) bodyReply(edit *guard.HeadEdit, mutation *extprocv3.BodyMutation) *extprocv3.ProcessingResponse {
	reply := &extprocv3.BodyResponse{Response: commonResponse(edit, mutation)}
	if l.isResponse {
		return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_ResponseBody{ResponseBody: reply}}
	}
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_RequestBody{RequestBody: reply}}
}

func (l *leg) trailersReply() *extprocv3.ProcessingResponse {
	reply := new(extprocv3.TrailersResponse)
	if l.isResponse {
		return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_ResponseTrailers{ResponseTrailers: reply}}
	}
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_RequestTrailers{RequestTrailers: reply}}
}

func commonResponse(edit *guard.HeadEdit, body *extprocv3.BodyMutation) *extprocv3.CommonResponse {
	response := &extprocv3.CommonResponse{BodyMutation: body}
	if edit != nil && len(edit.Fields) > 0 {
		response.HeaderMutation = headerMutation(edit.Fields)
	}
	return response
}

func replaceWith(body []byte) *extprocv3.BodyMutation {
	if len(body) == 0 {
		return &extprocv3.BodyMutation{Mutation: &extprocv3.BodyMutation_ClearBody{ClearBody: true}}
	}
	return &extprocv3.BodyMutation{Mutation: &extprocv3.BodyMutation_Body{Body: body}}
}

func streamChunk(body []byte, end bool) *extprocv3.BodyMutation {
	return &extprocv3.BodyMutation{Mutation: &extprocv3.BodyMutation_StreamedResponse{
		StreamedResponse: &extprocv3.StreamedBodyResponse{Body: body, EndOfStream: end},
	}}
}

func immediateResponse(reply *wire.Reply) *extprocv3.ProcessingResponse {
	return &extprocv3.ProcessingResponse{Response: &extprocv3.ProcessingResponse_ImmediateResponse{
		ImmediateResponse: &extprocv3.ImmediateResponse{
			Status:  &typev3.HttpStatus{Code: typev3.StatusCode(reply.Status)},
			Headers: headerMutation(reply.Header),
			Body:    reply.Body,
			Details: "shieldmesh_refused",
		},
	}}
}

func headerMutation(fields wire.Header) *extprocv3.HeaderMutation {
	mutation := new(extprocv3.HeaderMutation)
	for _, f := range fields {
		if f.Value == "" {
			mutation.RemoveHeaders = append(mutation.RemoveHeaders, f.Name)
			continue
		}
		mutation.SetHeaders = append(mutation.SetHeaders, &corev3.HeaderValueOption{
			Header:       &corev3.HeaderValue{Key: f.Name, RawValue: []byte(f.Value)},
			AppendAction: corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
		})
	}
	return mutation
}
