package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// scanText prints a table of one text's findings.
func (s *scanner) scanText(name string, input io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(asUTF8(input), int64(maxTextBytes)+1))
	if err != nil {
		return fmt.Errorf("reading %s: %w", name, err)
	}
	if len(data) > maxTextBytes {
		return fmt.Errorf("%s is over the limit of %d bytes", name, maxTextBytes)
	}
	text := string(data)
	result, err := s.engine.Try(s.sample(text, surface.Surface(s.surface)))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	s.flagged = s.flagged || result.Action != decision.Allow

	rows := [][]string{{"PLACE", "TYPE", "KIND", "SEVERITY", "ACTION", "TEXT"}}
	line, column, at := 1, 1, 0
	previews := previews(text, result.Findings)
	for i, f := range result.Findings {
		for _, r := range text[at:f.Start] {
			if column++; r == '\n' {
				line, column = line+1, 1
			}
		}
		at = f.Start
		rows = append(rows, []string{fmt.Sprintf("%d:%d", line, column), string(f.Type), f.Kind, string(f.Severity), string(f.Action), previews[i]})
	}
	if len(result.Findings) > 0 {
		writeTable(s.out, "", rows)
	}
	writeLine(s.out, "%s: %s as %s text: %s", name, count(len(result.Findings), "finding"), s.surface, result.Action)
	return nil
}

// previews quotes the start of each finding, with invisible characters escaped and
// anything confidential masked.
func previews(text string, findings []guard.Outcome) []string {
	const shownRunes, unmaskedBytes = 48, 4
	masked, maskedTo := []byte(text), 0
	for _, f := range findings {
		if f.Type != detect.Secret && f.Type != detect.PII && f.Type != detect.Canary {
			continue
		}
		start := f.Start + min(unmaskedBytes, (f.End-f.Start)/4)
		for start > f.Start && !utf8.RuneStart(text[start]) {
			start--
		}
		for i := max(start, maskedTo); i < f.End; i++ {
			masked[i] = '*'
		}
		maskedTo = max(maskedTo, f.End)
	}
	quoted := make([]string, len(findings))
	for i, f := range findings {
		runes := []rune(string(masked[f.Start:min(f.End, f.Start+utf8.UTFMax*(shownRunes+1))]))
		quoted[i] = strconv.Quote(string(runes[:min(len(runes), shownRunes)])) + strings.Repeat("…", min(len(runes)/(shownRunes+1), 1))
	}
	return quoted
}
