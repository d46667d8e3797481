package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
)

// openInput opens a file, or standard input for "-", and returns its name for messages.
func openInput(cmd *cobra.Command, path string) (string, io.ReadCloser, error) {
	if path == "-" {
		return "stdin", io.NopCloser(cmd.InOrStdin()), nil
	}
	file, err := os.Open(path)
	return path, file, err
}

// asUTF8 drops a byte order mark, and decodes the UTF-16 that one announces.
func asUTF8(input io.Reader) io.Reader {
	return transform.NewReader(input, unicode.BOMOverride(transform.Nop))
}

// eachLine calls use with each line that is not blank, until that fails.
func eachLine(name string, input io.Reader, use func(line []byte, number int) error) error {
	maxLine := 6 * maxTextBytes // Escapes can make a line several times as long as its text.
	lines := bufio.NewScanner(asUTF8(input))
	lines.Buffer(nil, maxLine)
	number := 1
	for ; lines.Scan(); number++ {
		if len(jsondoc.TrimStart(lines.Bytes())) == 0 {
			continue
		}
		if err := use(lines.Bytes(), number); err != nil {
			// The last line of a damaged file is cut short, which is not the cause.
			return fmt.Errorf("%s:%d: %w", name, number, errors.Join(lines.Err(), err))
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("%s:%d: the line is over the limit of %d bytes", name, number, maxLine)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
