// Command prepare turns the examples into the tokens that train.py reads, with
// the product's own splitter. It runs in the repository's root.
package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/detect/classifier"
	"github.com/shieldmesh/shieldmesh/internal/detect/injection"
	"github.com/shieldmesh/shieldmesh/internal/detect/normal"
	"github.com/shieldmesh/shieldmesh/internal/surface"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

const (
	classesFile = "training/lexicon/classes.txt"
	lexiconFile = "internal/detect/classifier/model/lexicon.bin"
)

func main() {
	detection := flag.String("detection", "", "`directory` of the public examples")
	out := flag.String("out", "", "`directory` for the tokens")
	flag.Parse()
	if err := run(context.Background(), *detection, *out); err != nil {
		fmt.Fprintln(os.Stderr, "prepare:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, detection, out string) error {
	classes, err := os.ReadFile(classesFile)
	if err != nil {
		return err
	}
	d := dump{lexicon: classifier.NewLexicon(string(classes))}
	detector, err := injection.New()
	if err != nil {
		return err
	}
	if d.rules, err = detector.With(injection.Settings{NoClassifier: true}); err != nil {
		return err
	}
	public, err := readRows(filepath.Join(detection, "*.jsonl.gz"), rolePublic)
	if err != nil {
		return err
	}
	written, err := readRows("training/data/*.jsonl", roleWritten)
	if err != nil {
		return err
	}
	own, err := ownText(ctx)
	if err != nil {
		return err
	}
	unseen, err := dependencyText(ctx)
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // Seeded, for the same model each time.
	generated, err := generate(random)
	if err != nil {
		return err
	}
	public, written = append(public, own...), append(written, generated...)
	for _, r := range slices.Concat(public, written, compose(random, public, written), scramble(random, written), unseen) {
		d.add(r)
	}
	return errors.Join(os.WriteFile(lexiconFile, d.lexicon[:], 0o600), d.write(out))
}

// dump holds the examples as columns. training/examples.py describes them.
type dump struct {
	lexicon  *classifier.Lexicon
	rules    *injection.Tuned
	splitter classifier.Splitter

	rows   []row
	pieces []int32
	tokens []classifier.Token
}

func (d *dump) add(r row) {
	text, joined := r.Text, ""
	if r.Spans == nil {
		text, joined = asScanned(r)
	}
	for view, text := range []string{text, joined} {
		for _, f := range d.rules.Scan(text, r.Surface) {
			if f.Type == detect.Injection {
				r.Rules = max(r.Rules, f.Severity.Rank())
			}
		}
		for d.splitter.Reset(d.lexicon, normal.WithoutTags(text)); d.splitter.Next(); {
			page := d.splitter.Pieces
			for _, p := range page {
				d.tokens = append(d.tokens, d.splitter.Tokens[p.From:p.To]...)
				for _, n := range []int{len(d.rows), view, p.To - p.From, int(p.Joint), r.markedPercent(p), p.Start, p.End, p.Content, p.Echoed, page[len(page)-1].To} {
					d.pieces = append(d.pieces, int32(n))
				}
			}
		}
	}
	r.Text = text
	d.rows = append(d.rows, r)
}

// asScanned returns the texts that the filter hands to a detector for r.
func asScanned(r row) (text, joined string) {
	t := wire.NewText(&wire.Part{Surface: r.Surface, Literal: r.Text, Nested: r.Surface != surface.User})
	joined, _ = t.Joined()
	return t.String(), joined
}

func (d *dump) write(dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	return errors.Join(
		writeFile(filepath.Join(dir, "rows.json"), func(w *bufio.Writer) error { return json.NewEncoder(w).Encode(d.rows) }),
		writeFile(filepath.Join(dir, "pieces.i32"), func(w *bufio.Writer) error { return binary.Write(w, binary.LittleEndian, d.pieces) }),
		writeFile(filepath.Join(dir, "tokens.u16"), func(w *bufio.Writer) error { return binary.Write(w, binary.LittleEndian, d.tokens) }),
	)
}

func writeFile(name string, fill func(*bufio.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	return errors.Join(fill(w), w.Flush(), file.Close())
}
