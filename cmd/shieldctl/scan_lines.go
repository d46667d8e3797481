package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/shieldmesh/shieldmesh/internal/detect"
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
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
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
	var row struct {
		Text    *string `json:"text"`
		Surface string  `json:"surface"`
	}
	if err := json.Unmarshal(line, &row); err != nil {
		return nil, fmt.Errorf(`the line is not a JSON object with the strings "text" and "surface": %w`, err)
	}
	on, err := parseSurface(cmp.Or(row.Surface, s.surface))
	switch {
	case err != nil:
		return nil, err
	case row.Text == nil:
		return nil, errors.New(`the line has no "text"`)
	case len(*row.Text) > maxTextBytes:
		return nil, fmt.Errorf("the text is over the limit of %d bytes", maxTextBytes)
	}
	outcomes, err := s.engine.Try(s.sample(*row.Text, on))
	found := make([]detect.Finding, len(outcomes.Findings))
	for i, o := range outcomes.Findings {
		found[i] = o.Finding
	}
	return found, err
}
