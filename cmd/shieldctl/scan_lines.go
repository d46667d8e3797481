package main

import (
	"bufio"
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
	// Escapes can make a line several times as long as its text.
	maxLine := 6 * maxTextBytes
	lines := bufio.NewScanner(input)
	lines.Buffer(nil, maxLine)
	encoder := json.NewEncoder(s.out)
	var firstErr error
	number := 1
	for ; lines.Scan(); number++ {
		if len(jsondoc.TrimStart(lines.Bytes())) == 0 {
			continue
		}
		found, err := s.scanLine(lines.Bytes())
		result := lineResult{Findings: found}
		if err != nil {
			err = fmt.Errorf("%s:%d: %w", name, number, err)
			result, firstErr = lineResult{Error: err.Error()}, cmp.Or(firstErr, err)
		}
		// A caller may be waiting for this answer before it sends the next line.
		if err := errors.Join(encoder.Encode(result), s.out.Flush()); err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("%s:%d: the line is over the limit of %d bytes", name, number, maxLine)
	} else if err != nil {
		return err
	}
	return firstErr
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
