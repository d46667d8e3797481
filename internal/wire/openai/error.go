// Package openai holds what OpenAI's APIs have in common.
package openai

import (
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// Refuse returns a refusal as OpenAI's error response.
func Refuse(r wire.Refusal) wire.Reply { return r.Reply(`{"error":` + Error(r) + `}`) }

// Error returns a refusal as OpenAI's error object.
func Error(r wire.Refusal) string {
	kind := "invalid_request_error"
	if r.Unavailable {
		kind = "server_error"
	}
	return `{"message":` + jsondoc.Quote(r.Message) + `,"type":"` + kind + `","param":null,"code":"` + Code(r) + `"}`
}

// Code returns the error code of a refusal.
func Code(r wire.Refusal) string {
	if r.Unavailable {
		return "shieldmesh_unavailable"
	}
	return "shieldmesh_blocked"
}
