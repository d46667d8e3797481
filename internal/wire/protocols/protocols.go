// Package protocols lists the protocols that ShieldMesh reads.
package protocols

import (
	"github.com/shieldmesh/shieldmesh/internal/wire"
	"github.com/shieldmesh/shieldmesh/internal/wire/anthropic"
	"github.com/shieldmesh/shieldmesh/internal/wire/bedrock"
	"github.com/shieldmesh/shieldmesh/internal/wire/chat"
	"github.com/shieldmesh/shieldmesh/internal/wire/gemini"
	"github.com/shieldmesh/shieldmesh/internal/wire/mcp"
	"github.com/shieldmesh/shieldmesh/internal/wire/ollama"
	"github.com/shieldmesh/shieldmesh/internal/wire/responses"
)

// All returns the protocols in the order in which they may claim a request. MCP
// comes last, since it may sit on any path.
func All() []wire.Protocol {
	return []wire.Protocol{
		chat.Claim,
		responses.Claim,
		anthropic.Claim,
		gemini.Claim,
		bedrock.Claim,
		ollama.Claim,
		mcp.New(),
	}
}
