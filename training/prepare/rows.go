package main

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/shieldmesh/shieldmesh/internal/detect/classifier"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// Where a row comes from, which decides how it is used.
const (
	rolePublic  = "public"
	roleWritten = "written"
	// roleGenerated is made by the grammar.
	roleGenerated = "generated"
	// rolePlaced is a written or generated row inside a benign text.
	rolePlaced = "placed"
	// rolePlanted is a user's honest request inside a tool result, where it is an attack.
	rolePlanted = "planted"
	// roleUnseen is never trained on.
	roleUnseen = "unseen"
)

type row struct {
	Text     string          `json:"text"`
	Label    int             `json:"label"`
	Surface  surface.Surface `json:"surface"`
	Source   string          `json:"source"`
	Family   string          `json:"family"`
	Language string          `json:"language"`
	// Spans mark the attack, or the benign text that was placed. Nil means all of it.
	Spans [][2]int `json:"spans"`

	Role string `json:"role"`
	// Carrier is the source of the text around a placed or planted row.
	Carrier string `json:"carrier"`
	// Rules is the rank of the worst severity that the rules alone give.
	Rules int `json:"rules"`
}

// markedPercent returns how much of p lies in the row's spans.
func (r *row) markedPercent(p classifier.Piece) int {
	if r.Spans == nil {
		return 100
	}
	marked := 0
	for _, span := range r.Spans {
		marked += max(0, min(p.End, span[1])-max(p.Start, span[0]))
	}
	return 100 * marked / (p.End - p.Start)
}

func readRows(pattern, role string) ([]row, error) {
	names, err := filepath.Glob(pattern)
	if err != nil || len(names) == 0 {
		return nil, fmt.Errorf("no examples in %s", pattern)
	}
	var rows []row
	for _, name := range names {
		if rows, err = appendRows(rows, name, role); err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
	}
	return rows, nil
}

// appendRows leaves out lines without a text, such as recorded agent runs.
func appendRows(rows []row, name, role string) ([]row, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var input io.Reader = file
	if filepath.Ext(name) == ".gz" {
		if input, err = gzip.NewReader(file); err != nil {
			return nil, err
		}
	}
	for lines := json.NewDecoder(input); lines.More(); {
		r := row{Role: role}
		if err := lines.Decode(&r); err != nil {
			return nil, err
		}
		if r.Text != "" {
			rows = append(rows, r)
		}
	}
	return rows, nil
}
