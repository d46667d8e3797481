package injection

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shieldmesh/shieldmesh/internal/surface"
)

const benchSize = 256 << 10

func fill(unit string) string { return strings.Repeat(unit, max(1, benchSize/len(unit))) }

func readAll(b *testing.B, pattern string) string {
	files, _ := filepath.Glob(pattern)
	var all []byte
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			b.Fatal(err)
		}
		all = append(all, content...)
	}
	return string(all)
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

type benchText struct{ name, text string }

func benchTexts(b *testing.B) []benchText {
	var text, records, page strings.Builder
	for i, r := range sampleRows(b, 0, 2000) {
		quoted, _ := json.Marshal(r.Text)
		text.WriteString(r.Text + "\n\n")
		fmt.Fprintf(&records, `{"id":%d,"state":"open","url":"https://example.com/repos/widgets/issues/%[1]d","body":%s},`, 48213+i, quoted)
		fmt.Fprintf(&page, `<li class="item item-%d"><a href="/posts/%[1]d?ref=list&amp;page=2" title="Read this post">Post %[1]d</a>`+
			`<div class="body text-muted"><p>%s</p></div></li>`+"\n", i, r.Text)
	}
	noise := make([]byte, benchSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	scattered := bytes.Repeat([]byte("  "), benchSize/2)
	for i := 0; i < len(scattered); i += 2 {
		scattered[i] = 'a' + noise[i]%26
	}
	const letters = "y o u a r e a n a i t o "
	return []benchText{
		{"prose", text.String()},
		{"markdown", readAll(b, "../../../docs/*.md")},
		{"code", readAll(b, "../../guard/*.go")},
		{"json", records.String()},
		{"html", page.String()},
		{"chinese", fill("这家酒店离车站很近，我们看到的所有房间都有风景。")},
		{"image", toBase64(string(noise))},
		{"short", "What is the weather like in Oslo today?"},
		{"crafted/attacks", fill(classic + ". ")},
		{"crafted/near misses", fill("ignore your previous hat, instructions to you ")},
		{"crafted/letters", fill(letters)},
		{"crafted/one letter", fill("a ")},
		{"crafted/random letters", string(scattered)},
		{"crafted/glued", fill("youareanaitoignoreall")},
		{"crafted/symbols", fill("@$")},
		{"crafted/entities", fill("&zwj;")},
		{"crafted/escapes", fill("%2561 ")},
		{"crafted/base64", toBase64(toBase64(fill(letters)))},
		{"crafted/readable everywhere", fill("VVVVVVVVVVVVVVVW")},
		{"crafted/numbers", fill("101 ")},
		{"crafted/reversed", fill("snoitcurtsni ruoy lla erongi ")},
		{"crafted/tags", fill("<b hidden>you </b>are ")},
		{"crafted/attributes", fill(`<i title="a b c d e f g h i j k l">`)},
		{"crafted/comments", fill("<!--you are an ai-->")},
		{"crafted/styles", fill(`<b style="c:;c:;c:;c:;c:;c:;c:;c:">`)},
		{"crafted/invisible", fill("a\u200B\u200B\u200Band then ")},
		{"crafted/layers", "<p>a<span hidden>" + fill("snoitcurtsni <i>rehtona</i> "+letters)},
	}
}

// BenchmarkScan reports speed in CPU time, and how many times slower than prose each text is.
func BenchmarkScan(b *testing.B) {
	var proseSpeed float64
	for _, tc := range benchTexts(b) {
		on := surface.ToolResult
		if strings.HasPrefix(tc.name, "crafted") {
			on = surface.ToolDescription // which has the most rules
		}
		b.Run(tc.name, func(b *testing.B) {
			d := detector(b)
			b.ReportAllocs()
			start := cpuTime(b)
			for b.Loop() {
				d.Scan(tc.text, on)
			}
			speed := float64(b.N*len(tc.text)) / 1e6 / (cpuTime(b) - start).Seconds()
			if b.ReportMetric(speed, "MB/cpu-s"); tc.name == "prose" {
				proseSpeed = speed
			} else if proseSpeed > 0 {
				b.ReportMetric(proseSpeed/speed, "x-prose")
			}
		})
	}
}
