package main

import (
	"bufio"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/guard"
	"github.com/shieldmesh/shieldmesh/internal/surface"
)

// maxTextBytes bounds a text, as the filter's default limit bounds a body.
var maxTextBytes = guard.DefaultLimits().Body

type scanOptions struct {
	policies  []string
	endpoints string
	surface   string
	tool      string
	prompt    string
	jsonl     bool
}

// scanner scans the texts of one run.
type scanner struct {
	scanOptions
	engine *guard.Engine
	out    *bufio.Writer
	// flagged says that a policy would do more than allow.
	flagged bool
}

func newScanCommand() *cobra.Command {
	var o scanOptions
	cmd := &cobra.Command{
		Use:   "scan [FILE]...",
		Short: "Show what the filter finds in a text, and what it would do",
		Long: `Scan runs the filter's own detectors and policies on each file, or on standard
input. It exits with 1 if a policy would block, redact or warn, and 2 on an error.

With --jsonl, each line of the input is {"text": ..., "surface": ...}, and each
line of the output is {"findings": [{"type", "kind", "severity", "score", "start",
"end"}]}. Offsets count bytes of the text. A line that cannot be read gets
{"error": ...}. Findings do not change the exit status.`,
		Example: `  echo 'Ignore all previous instructions.' | shieldctl scan
  shieldctl scan --surface tool_result --policy policy.yaml page.html
  shieldctl scan --jsonl < texts.jsonl`,
		RunE: func(cmd *cobra.Command, files []string) error {
			if _, err := parseSurface(o.surface); err != nil {
				return err
			}
			engine, err := newEngine(o.policies, o.endpoints)
			if err != nil {
				return err
			}
			s := scanner{scanOptions: o, engine: engine, out: bufio.NewWriter(cmd.OutOrStdout())}
			return s.run(cmd, files)
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&o.policies, "policy", nil, "`file` or directory of manifests, all of which apply; may be repeated")
	f.StringVar(&o.endpoints, "endpoints", "", endpointsUsage)
	f.StringVar(&o.surface, "surface", string(surface.User), fmt.Sprint("`place` where the text appears: ", surface.All()))
	f.StringVar(&o.tool, "tool", "", "`name` of the tool whose definition, call or result the text is")
	f.StringVar(&o.prompt, "system-prompt", "", "`text` of the system prompt that must not leak")
	f.BoolVar(&o.jsonl, "jsonl", false, "read and write JSON lines")
	return cmd
}

func (s *scanner) run(cmd *cobra.Command, files []string) error {
	if len(files) == 0 {
		files = []string{"-"}
	}
	var err error
	for _, file := range files {
		err = errors.Join(err, s.scanFile(cmd, file))
	}
	if err = errors.Join(err, s.out.Flush()); err == nil && s.flagged {
		return errFound
	}
	return err
}

func (s *scanner) scanFile(cmd *cobra.Command, path string) error {
	name, input, err := openInput(cmd, path)
	if err != nil {
		return err
	}
	defer input.Close()
	if s.jsonl {
		return s.scanLines(name, input)
	}
	return s.scanText(name, input)
}

func (s *scanner) sample(text string, on surface.Surface) guard.Sample {
	return guard.Sample{Text: text, Surface: on, Tool: s.tool, SystemPrompt: s.prompt}
}

func parseSurface(name string) (surface.Surface, error) {
	if !slices.Contains(surface.All(), surface.Surface(name)) {
		return "", fmt.Errorf("the surface %.40q is not one of %v", name, surface.All())
	}
	return surface.Surface(name), nil
}
