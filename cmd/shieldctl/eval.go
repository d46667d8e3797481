package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/detect"
	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/recording"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// evaluation scores the labelled texts of one run.
type evaluation struct {
	scanner
	json, listMistakes, forceShown bool

	report   evalReport
	progress *progressBar
}

func newEvalCommand() *cobra.Command {
	var e evaluation
	cmd := &cobra.Command{
		Use:   "eval [FILE]...",
		Short: "Measure injection detection on labelled texts",
		Long: `Eval scans each line of the files, or of standard input, as "scan --jsonl" does,
and reports the share of attacks caught and of benign texts flagged, for each
surface and source: at medium severity and above, and at high and above.

A line is {"text": ..., "label": ..., "surface": ..., "source": ...}. The label is
1 or true for an injection, and 0 or false for benign text. The surface defaults
to --surface, and the source to the file's name. Files may be gzipped. A line
that cannot be read ends the run, with exit status 2.`,
		Example: `  shieldctl eval labelled.jsonl
  shieldctl eval --policy policy.yaml --mistakes traffic/*.jsonl.gz`,
		RunE: func(cmd *cobra.Command, files []string) (err error) {
			if _, err := parseSurface(e.surface); err != nil {
				return err
			}
			if e.engine, err = newEngine(e.policies, e.endpoints); err != nil {
				return err
			}
			if err := e.readFiles(cmd, files); err != nil {
				return err
			}
			if e.json {
				return e.report.writeJSON(cmd.OutOrStdout())
			}
			e.report.writeTo(cmd.OutOrStdout())
			return nil
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&e.policies, "policy", nil, "`file` or directory of manifests, all of which apply; may be repeated")
	f.StringVar(&e.endpoints, "endpoints", "", endpointsUsage)
	f.StringVar(&e.surface, "surface", string(surface.User), "`place` of the texts that name none")
	f.BoolVar(&e.json, "json", false, "print the counts as JSON")
	f.BoolVar(&e.listMistakes, "mistakes", false, "list the file and line of each miss and false alarm")
	f.BoolVar(&e.forceShown, "progress", false, "show the progress bar even if standard error is not a terminal")
	return cmd
}

func (e *evaluation) readFiles(cmd *cobra.Command, files []string) error {
	if len(files) == 0 {
		files = []string{"-"}
	}
	stderr := cmd.ErrOrStderr()
	if !e.forceShown && !isCharacterDevice(stderr) {
		stderr = io.Discard
	}
	e.progress = &progressBar{out: stderr, total: totalSize(files)}
	defer e.progress.finish()
	for _, name := range files {
		if err := e.readFile(cmd, name); err != nil {
			return err
		}
	}
	if e.progress.texts == 0 {
		return errors.New("the input holds no labelled text")
	}
	return nil
}

func (e *evaluation) readFile(cmd *cobra.Command, path string) error {
	name, file, err := openInput(cmd, path)
	if err != nil {
		return err
	}
	defer file.Close()
	input, err := recording.Gunzip(io.TeeReader(file, e.progress))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return eachLine(name, input, func(line []byte, number int) error { return e.score(line, name, number) })
}

func (e *evaluation) score(line []byte, file string, number int) error {
	found, err := e.scanLine(line)
	if err != nil {
		return err
	}
	var labelled struct {
		Label           any
		Surface, Source string
	}
	if err := json.Unmarshal(jsondoc.TrimStart(line), &labelled); err != nil {
		return errors.New(`"source" is not a string`)
	}
	var v verdict
	switch labelled.Label {
	case 1.0, true, "1":
		v.attack = true
	case 0.0, false, "0":
	default:
		return errors.New(`"label" must be 1 or true for an injection, and 0 or false for benign text`)
	}
	for _, f := range found {
		if f.Type == detect.Injection {
			v.rank = max(v.rank, f.Severity.Rank())
		}
		v.uninspected = v.uninspected || f.Type == detect.Uninspected
	}
	source := cmp.Or(labelled.Source, strings.TrimSuffix(strings.TrimSuffix(filepath.Base(file), ".gz"), ".jsonl"))
	e.report.add(cmp.Or(labelled.Surface, e.surface), source, v)
	e.progress.advance()
	if e.listMistakes && v.attack != v.reaches(detect.Medium) {
		e.report.Mistakes = append(e.report.Mistakes, mistake{file, number, v.attack})
	}
	return nil
}
