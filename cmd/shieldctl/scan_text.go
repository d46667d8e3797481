package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/shieldmesh/shieldmesh/internal/decision"
	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// scanText prints a table of one text's findings.
func (s *scanner) scanText(name string, input io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(input, int64(maxTextBytes)+1))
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

	table := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', 0)
	if len(result.Findings) > 0 {
		fmt.Fprintln(table, "PLACE\tTYPE\tKIND\tSEVERITY\tACTION\tTEXT")
	}
	line, column, at := 1, 1, 0
	previews := previews(text, result.Findings)
	for i, f := range result.Findings {
		for _, r := range text[at:f.Start] {
			if column++; r == '\n' {
				line, column = line+1, 1
			}
		}
		at = f.Start
		fmt.Fprintf(table, "%d:%d\t%s\t%s\t%s\t%s\t%s\n", line, column, f.Type, f.Kind, f.Severity, f.Action, previews[i])
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(s.out, "%s: %s as %s text: %s\n", name, count(len(result.Findings), "finding"), s.surface, result.Action)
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

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
