// Package inventory asks a live MCP server for its definitions, and keeps them as
// the server sent them. It speaks Streamable HTTP, stateless or not, and HTTP+SSE.
package inventory

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/shieldmesh/shieldmesh/internal/pin"
)

const maxPages = pin.MaxDefinitions

// Inventory is what a server offers. All of it is the server's own word.
type Inventory struct {
	Version      string
	Instructions string
	Tools        []Definition
	Prompts      []Definition
	// PostPath is where an HTTP+SSE server takes messages, and empty for others.
	PostPath string
}

// Definition is a tool or a prompt.
type Definition struct {
	Name string
	JSON []byte
}

// Options says how a server is reached.
type Options struct {
	// Header goes with every request.
	Header http.Header
	// Dialer, if set, makes every connection, and the environment's proxy is not used.
	Dialer *net.Dialer
	// MaxBytes bounds the replies of a session. Zero means 32 MiB.
	MaxBytes int64
}

// Fetch reads the server at rawURL. It follows no redirect, and talks to no other
// origin. Its errors quote no header, no query and no body.
func Fetch(ctx context.Context, rawURL string, opts Options) (*Inventory, error) {
	target, err := url.Parse(rawURL)
	if err != nil || target.Scheme != "http" && target.Scheme != "https" || target.Host == "" {
		return nil, errors.New("the URL is not one such as http://tickets.tools:8080/mcp")
	}
	// Ending the context ends the transports' streams.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := connect(ctx, target, opts)
	if err != nil {
		return nil, err
	}
	defer s.close()

	found := &Inventory{Version: s.hello.version(), Instructions: s.hello.Instructions, PostPath: s.postPath()}
	// A client may ask for a list that the server has not declared, and get it.
	if found.Tools, err = s.list(ctx, "tools", s.hello.Capabilities.Tools != nil); err != nil {
		return nil, err
	}
	if found.Prompts, err = s.list(ctx, "prompts", s.hello.Capabilities.Prompts != nil); err != nil {
		return nil, err
	}
	return found, nil
}

// list reads every page of "tools" or "prompts".
func (s *session) list(ctx context.Context, what string, declared bool) ([]Definition, error) {
	var all []Definition
	method, params, seen := what+"/list", map[string]any{}, map[string]bool{}
	for range maxPages {
		var page struct {
			Tools      []jsontext.Value `json:"tools"`
			Prompts    []jsontext.Value `json:"prompts"`
			NextCursor string           `json:"nextCursor"`
		}
		if err := s.call(ctx, method, params, &page); err != nil {
			if len(seen) == 0 && s.lacksList(err, declared) {
				s.link.forgetFailure()
				return nil, nil
			}
			return nil, err
		}
		entries := page.Tools
		if what == "prompts" {
			entries = page.Prompts
		}
		for _, entry := range entries {
			var named struct {
				Name string `json:"name"`
			}
			if json.Unmarshal(entry, &named) != nil || named.Name == "" {
				return nil, fmt.Errorf("%s: entry %d has no name", method, len(all)+1)
			}
			if all = append(all, Definition{named.Name, entry}); len(all) > pin.MaxDefinitions {
				return nil, fmt.Errorf("%s: over the limit of %d %s", method, pin.MaxDefinitions, what)
			}
		}
		if page.NextCursor == "" {
			return all, nil
		}
		if seen[page.NextCursor] {
			return nil, fmt.Errorf("%s: the server repeats a cursor, so its pages never end", method)
		}
		seen[page.NextCursor], params["cursor"] = true, page.NextCursor
	}
	return nil, fmt.Errorf("%s: over the limit of %d pages", method, maxPages)
}
