// Package jsonvalue holds JSON as plain Go values with exact numbers, and writes
// equal values as equal bytes.
package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deeply lists and objects may be nested.
const MaxDepth = 128

// The errors of [Decode], which never quote its input.
var (
	ErrMalformed = errors.New("not one JSON value in UTF-8 with distinct keys")
	ErrTooDeep   = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
)

// Decode returns nil, a bool, a string, a [json.Number], a []any or a map[string]any.
func Decode(data []byte) (any, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	value, err := decode(dec)
	if errors.Is(err, ErrTooDeep) {
		return nil, err
	}
	if _, end := dec.ReadToken(); err != nil || !errors.Is(end, io.EOF) {
		return nil, ErrMalformed
	}
	return value, nil
}

func decode(dec *jsontext.Decoder) (any, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return nil, err
	}
	if dec.StackDepth() > MaxDepth {
		return nil, ErrTooDeep
	}
	switch token.Kind() {
	case '{':
		return decodeObject(dec)
	case '[':
		return decodeList(dec)
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

func decodeObject(dec *jsontext.Decoder) (any, error) {
	object := map[string]any{}
	for {
		token, err := dec.ReadToken()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		if object[name], err = decode(dec); err != nil {
			return nil, err
		}
	}
}

func decodeList(dec *jsontext.Decoder) (any, error) {
	list := []any{}
	for dec.PeekKind() != ']' {
		element, err := decode(dec)
		if err != nil {
			return nil, err
		}
		list = append(list, element)
	}
	_, err := dec.ReadToken()
	return list, err
}
