package coding_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"github.com/shieldmesh/shieldmesh/internal/coding"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	headers = []string{"gzip", "X-Gzip", "deflate", "br", "zstd", "gzip, br", " zstd ,identity,deflate"}
	text    = strings.Repeat("Grüezi mitenand, ", 3000)
)

func chain(tb testing.TB, header string) coding.Chain {
	tb.Helper()
	c, err := coding.Parse(header)
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func encode(tb testing.TB, header, plain string) []byte {
	tb.Helper()
	encoded, err := chain(tb, header).Encode([]byte(plain))
	if err != nil {
		tb.Fatal(err)
	}
	return encoded
}

// drain returns what d has ready, up to about a MiB.
func drain(d *coding.Decoder) (string, error) {
	var plain []byte
	for {
		piece, err := d.Next()
		if plain = append(plain, piece...); piece == nil || len(plain) > 1<<20 {
			return string(plain), err
		}
	}
}

// decode feeds encoded in pieces, and then announces the end, if end is set.
func decode(tb testing.TB, header string, encoded []byte, size int, end bool) (string, error) {
	d := chain(tb, header).NewDecoder()
	defer d.Close()
	var all strings.Builder
	for _, piece := range append(slices.Collect(slices.Chunk(encoded, size)), nil) {
		d.Write(piece, end && piece == nil)
		plain, err := drain(d)
		if all.WriteString(plain); err != nil || all.Len() > 1<<20 {
			return all.String(), err
		}
	}
	return all.String(), nil
}

func TestTextIsWholeInAnyPiecesEvenBeforeTheEnd(t *testing.T) {
	for _, header := range headers {
		for _, plain := range []string{"", "x", text} {
			for _, size := range []int{1, 7, 1 << 20} {
				for _, end := range []bool{true, false} {
					if got, err := decode(t, header, encode(t, header, plain), size, end); got != plain || err != nil {
						t.Errorf("%s in pieces of %d, end %t: %d of %d bytes, %v", header, size, end, len(got), len(plain), err)
					}
				}
			}
		}
	}
}

type flusher interface {
	io.WriteCloser
	Flush() error
}

func TestFlushedEventsComeOutAtOnce(t *testing.T) {
	var sent bytes.Buffer
	raw, _ := flate.NewWriter(&sent, flate.BestSpeed)
	zstandard, _ := zstd.NewWriter(&sent, zstd.WithEncoderConcurrency(1))
	for header, w := range map[string]flusher{
		"gzip": gzip.NewWriter(&sent), "deflate": zlib.NewWriter(&sent), "DEFLATE": raw, "br": brotli.NewWriter(&sent), "zstd": zstandard,
	} {
		d := chain(t, header).NewDecoder()
		for _, event := range []string{"data: one\n\n", "data: two\n\n"} {
			sent.Reset()
			if _, err := io.WriteString(w, event); err != nil || w.Flush() != nil {
				t.Fatal("cannot compress")
			}
			d.Write(sent.Bytes(), false)
			if got, err := drain(d); got != event || err != nil {
				t.Errorf("%s: %q, %v", header, got, err)
			}
		}
		d.Close()
	}
}

func TestDamageIsAnError(t *testing.T) {
	for _, header := range headers {
		good := encode(t, header, text)
		for name, body := range map[string][]byte{
			"cut short": good[:len(good)-1], "cut in half": good[:len(good)/2], "one byte": good[:1], "plain": []byte(`{"messages":[]}`),
			"trailing byte": slices.Concat(good, []byte{0}), "trailing text": slices.Concat(good, []byte(`{"messages":["more text"]}`)),
		} {
			for _, size := range []int{1, 1 << 20} {
				if _, err := decode(t, header, body, size, true); !errors.Is(err, coding.ErrCorrupt) {
					t.Errorf("%s, %s, in pieces of %d: %v", header, name, size, err)
				}
			}
		}
		if got, err := decode(t, header, nil, 1, true); got != "" || err != nil {
			t.Errorf("%s, no body: %q, %v", header, got, err)
		}
	}
	if _, err := decode(t, "gzip, deflate", append(encode(t, "deflate", ""), "more"...), 1, true); err == nil {
		t.Error("bytes after an empty layer were accepted")
	}
}

func TestEveryMemberIsRead(t *testing.T) {
	for _, header := range []string{"gzip", "zstd"} {
		body := slices.Concat(encode(t, header, "one "), encode(t, header, ""), encode(t, header, "two"))
		if got, err := decode(t, header, body, 3, true); got != "one two" || err != nil {
			t.Errorf("%s: %q, %v", header, got, err)
		}
	}
}

func TestBombs(t *testing.T) {
	for _, header := range headers {
		got, err := decode(t, header, encode(t, header, strings.Repeat("0", 4<<20)), 1<<20, true)
		if err != nil || len(got) > 1<<20+16<<10 {
			t.Errorf("%s could not be stopped early: %d bytes, %v", header, len(got), err)
		}
	}
	emptyBlocks := strings.Repeat("\x00\x00\x00\xff\xff", 1<<20) + "\x01\x00\x00\xff\xff"
	if _, err := decode(t, "deflate, gzip", encode(t, "gzip", emptyBlocks), 1<<20, true); err == nil {
		t.Error("a bomb that yields no text was read to its end")
	}
}

func TestUnknownCodingsAreRefused(t *testing.T) {
	for _, header := range []string{"compress", "gzip;q=1", "gzip,gzip,gzip"} {
		if _, err := coding.Parse(header); !errors.Is(err, coding.ErrUnsupported) {
			t.Errorf("%s: %v", header, err)
		}
	}
}

func FuzzDecoder(f *testing.F) {
	for i, header := range headers {
		f.Add(uint8(i), encode(f, header, "some text, some text"))
	}
	f.Fuzz(func(t *testing.T, which uint8, body []byte) {
		header := headers[int(which)%len(headers)]
		whole, wholeErr := decode(t, header, body, len(body)+1, true)
		split, splitErr := decode(t, header, body, 1, true)
		if max(len(whole), len(split)) <= 1<<20 && (!errors.Is(wholeErr, splitErr) || wholeErr == nil && whole != split) {
			t.Errorf("whole: %q, %v; in pieces: %q, %v", whole, wholeErr, split, splitErr)
		}
	})
}
