package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"

	"github.com/spf13/cobra"

	"github.com/shieldmesh/shieldmesh/internal/visible"
)

// The formats that every command with -o has.
const (
	formatTable = "table"
	formatJSON  = "json"
)

// outputFormat is the flag -o.
type outputFormat struct {
	name    string
	choices []string
}

// addOutputFlag adds -o, which takes table, json and any of more.
func (o *outputFormat) addOutputFlag(cmd *cobra.Command, more ...string) {
	o.name, o.choices = formatTable, append([]string{formatTable, formatJSON}, more...)
	cmd.Flags().VarP(o, "output", "o", "one of "+strings.Join(o.choices, ", "))
	completeWith(cmd, "output", o.choices...)
}

func (o *outputFormat) String() string { return o.name }

func (o *outputFormat) Type() string { return "format" }

func (o *outputFormat) Set(name string) error {
	if !slices.Contains(o.choices, name) {
		return fmt.Errorf("must be one of %s", strings.Join(o.choices, ", "))
	}
	o.name = name
	return nil
}

// completeWith makes the shell offer choices as the values of a flag.
func completeWith(cmd *cobra.Command, flag string, choices ...string) {
	// It fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// oneLine keeps a peer's text from ending its line or giving orders to a terminal.
func oneLine(text string) string { return strings.ReplaceAll(visible.Escape(text), "\n", `\n`) }

// writeLine writes exactly one line, whatever the arguments hold.
func writeLine(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, oneLine(fmt.Sprintf(format, args...)))
}

// say is like writeLine, but keeps line breaks.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, visible.Escape(fmt.Sprintf(format, args...)))
}

// writeTable aligns rows, whose cells may hold anything. An empty cell is shown as "-".
func writeTable(w io.Writer, indent string, rows [][]string) {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = oneLine(cell); cell == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(aligned, indent+strings.Join(cells, "\t"))
	}
	_ = aligned.Flush() // As with Fprintln, a closed output is not reported.
}

// writeJSON writes value indented, with every hidden character escaped.
func writeJSON(w io.Writer, value any) error {
	var plain, escaped strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if !visible.IsHidden(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(w, escaped.String())
	return err
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// maxListed is how many items [abridge] keeps.
const maxListed = 8

func abridge(list []string) []string {
	if len(list) <= maxListed {
		return list
	}
	return append(slices.Clone(list[:maxListed]), fmt.Sprintf("and %d more", len(list)-maxListed))
}
