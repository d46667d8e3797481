package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

type lineResult struct {
	Findings []detect.Finding `json:"findings,omitzero"`
	Error    string           `json:"error,omitempty"`
}

// scanLines answers every line that is not blank with one line, so that the two
// stay aligned even after a bad one.
func (s *scanner) scanLines(name string, input io.Reader) error {
	encoder := json.NewEncoder(s.out)
	var firstErr error
	err := eachLine(name, input, func(line []byte, number int) error {
		found, err := s.scanLine(line)
		result := lineResult{Findings: found}
		if err != nil {
			err = fmt.Errorf("%s:%d: %w", name, number, err)
			result, firstErr = lineResult{Error: err.Error()}, cmp.Or(firstErr, err)
		}
		// A caller may be waiting for this answer before it sends the next line.
		return errors.Join(encoder.Encode(result), s.out.Flush())
	})
	return cmp.Or(err, firstErr)
}

func (s *scanner) scanLine(line []byte) ([]detect.Finding, error) {
	doc, err := jsondoc.Parse(line, jsondoc.Options{})
	if err != nil {
		return nil, fmt.Errorf("each line must be one JSON object, ended by LF or CRLF: %w", err)
	}
	text, place := doc.Root().Get("text"), doc.Root().Get("surface")
	on, err := parseSurface(cmp.Or(place.Text(), s.surface))
	switch {
	case doc.Err() != nil:
		return nil, doc.Err()
	case err != nil:
		return nil, err
	case text.Kind() != jsondoc.String || place.Exists() && place.Kind() != jsondoc.String:
		return nil, errors.New(`the line is not a JSON object with the string "text", and optionally the string "surface"`)
	case len(text.Bytes()) > maxTextBytes:
		return nil, fmt.Errorf("the text is over the limit of %d bytes", maxTextBytes)
	}
	outcomes, err := s.engine.Try(s.sample(text.Text(), on))
	found := make([]detect.Finding, len(outcomes.Findings))
	for i, o := range outcomes.Findings {
		found[i] = o.Finding
	}
	return found, err
}
