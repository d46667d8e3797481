package policy

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/open-policy-agent/opa/v1/ast"
)

// Limits on the JSON that Rego is given. OPA compares numbers as exact
// fractions, in time that grows faster than their length.
const (
	maxDepth          = 256
	maxValues         = 1 << 18
	maxNumberLength   = 400
	maxNumberExponent = 400
)

// errJSONLimit is not reported as invalid JSON, because Rego would then see a
// string, and one odd argument would hide the others from its rules.
func errJSONLimit(format string, limit int) error {
	return fmt.Errorf("tool arguments or annotations are over Rego's limit of "+format, limit)
}

// parseJSON reads data as a tool would: the last of two equal keys wins, and
// broken Unicode becomes U+FFFD. Numbers stay exact. Empty data is an empty
// object and invalid JSON is a string. With an error, the term is null.
func parseJSON(ctx context.Context, data []byte) (*ast.Term, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return ast.ObjectTerm(), nil
	}
	p := jsonParser{dec: jsontext.NewDecoder(bytes.NewBuffer(data),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	term := p.value(ctx)
	switch {
	case p.err != nil:
		return ast.InternedNullTerm, p.err
	case term == nil || len(bytes.Trim(data[p.dec.InputOffset():], " \t\r\n")) > 0:
		return ast.StringTerm(string(data)), nil
	}
	return term, nil
}

// jsonParser's methods return nil for bad syntax, and also set err at a limit.
type jsonParser struct {
	dec    *jsontext.Decoder
	values int
	err    error
}

func (p *jsonParser) value(ctx context.Context) *ast.Term {
	token, err := p.dec.ReadToken()
	if err != nil {
		return nil
	}
	p.values++
	switch {
	case p.values > maxValues:
		p.err = errJSONLimit("%d values", maxValues)
	case p.dec.StackDepth() > maxDepth:
		p.err = errJSONLimit("%d levels", maxDepth)
	case p.values%1024 == 0 && ctx.Err() != nil:
		p.err = interrupted(ctx)
	}
	if p.err != nil {
		return nil
	}
	switch token.Kind() {
	case '{':
		return p.object(ctx)
	case '[':
		return p.array(ctx)
	case '"':
		return ast.StringTerm(token.String())
	case '0':
		return p.number(token.String())
	case 't', 'f':
		return ast.InternedTerm(token.Bool())
	default:
		return ast.InternedNullTerm
	}
}

func (p *jsonParser) object(ctx context.Context) *ast.Term {
	// Duplicates are settled here: replacing a key of an ast.Object takes linear time.
	var items []item
	places := map[string]int{}
	for p.dec.PeekKind() != '}' {
		token, err := p.dec.ReadToken()
		if err != nil {
			return nil
		}
		name := token.String()
		value := p.value(ctx)
		if value == nil {
			return nil
		}
		if place, seen := places[name]; seen {
			items[place][1] = value
			continue
		}
		places[name] = len(items)
		items = append(items, field(name, value))
	}
	return p.closed(ast.ObjectTerm(items...))
}

func (p *jsonParser) array(ctx context.Context) *ast.Term {
	var terms []*ast.Term
	for p.dec.PeekKind() != ']' {
		term := p.value(ctx)
		if term == nil {
			return nil
		}
		terms = append(terms, term)
	}
	return p.closed(ast.ArrayTerm(terms...))
}

func (p *jsonParser) closed(term *ast.Term) *ast.Term {
	if _, err := p.dec.ReadToken(); err != nil {
		return nil
	}
	return term
}

func (p *jsonParser) number(literal string) *ast.Term {
	if len(literal) > maxNumberLength {
		p.err = errJSONLimit("%d characters in a number", maxNumberLength)
		return nil
	}
	if i := strings.IndexAny(literal, "eE"); i >= 0 {
		exponent, err := strconv.Atoi(literal[i+1:])
		if err != nil || exponent > maxNumberExponent || exponent < -maxNumberExponent {
			p.err = errJSONLimit("±%d in an exponent", maxNumberExponent)
			return nil
		}
	}
	return ast.NumberTerm(json.Number(literal))
}
