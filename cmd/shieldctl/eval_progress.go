package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

const (
	barWidth     = 30
	redrawPeriod = 100 * time.Millisecond
)

// progressBar shows how much of the input is done. The input is written to it as it is read.
type progressBar struct {
	out io.Writer
	// total is the size of the input in bytes, or 0 if that is not known.
	total, read int64
	texts       int
	drawn       time.Time
}

func (p *progressBar) Write(input []byte) (int, error) {
	p.read += int64(len(input))
	return len(input), nil
}

// advance counts one more text.
func (p *progressBar) advance() {
	p.texts++
	if time.Since(p.drawn) >= redrawPeriod {
		p.draw()
	}
}

func (p *progressBar) draw() {
	p.drawn = time.Now()
	bar := ""
	if p.total > 0 {
		percent := int(min(100, 100*p.read/p.total))
		bar = fmt.Sprintf("[%-*s] %3d%%  ", barWidth, strings.Repeat("=", barWidth*percent/100), percent)
	}
	fmt.Fprintf(p.out, "\r%s%s", bar, count(p.texts, "text"))
}

func (p *progressBar) finish() {
	if p.texts > 0 {
		p.draw()
		fmt.Fprintln(p.out)
	}
}

// totalSize returns the size of the files, or 0 if one is a stream.
func totalSize(files []string) (total int64) {
	for _, name := range files {
		info, err := os.Stat(name)
		if err != nil || !info.Mode().IsRegular() {
			return 0
		}
		total += info.Size()
	}
	return total
}

func isCharacterDevice(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
