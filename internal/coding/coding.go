// Package coding decodes and encodes HTTP content codings.
package coding

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

const (
	maxLayers = 2
	// maxZstdWindow is the limit that RFC 9659 sets for HTTP.
	maxZstdWindow = 8 << 20
	// Between two layers there may be betweenLayers bytes, and more for each byte
	// of plain text. Otherwise a bomb of empty blocks would never meet a size limit.
	betweenLayers        = 1 << 20
	betweenLayersPerByte = 8
)

// ErrUnsupported is the error for a Content-Encoding that cannot be decoded.
var ErrUnsupported = fmt.Errorf("the content encoding is not gzip, deflate, br or zstd, in up to %d layers", maxLayers)

// Chain is the codings of a body, in the order in which they were applied. It is
// empty for a plain body.
type Chain []codec

type codec struct {
	reader func(*bufio.Reader) (io.ReadCloser, error)
	writer func(io.Writer) (io.WriteCloser, error)
}

var gzipCodec = codec{
	newGzipReader,
	func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
}

var codecs = map[string]codec{
	"gzip":   gzipCodec,
	"x-gzip": gzipCodec,
	"deflate": {
		newDeflateReader,
		func(w io.Writer) (io.WriteCloser, error) { return zlib.NewWriter(w), nil },
	},
	"br": {
		func(r *bufio.Reader) (io.ReadCloser, error) { return io.NopCloser(brotli.NewReader(r)), nil },
		func(w io.Writer) (io.WriteCloser, error) { return brotli.NewWriterLevel(w, brotli.BestSpeed), nil },
	},
	"zstd": {
		newZstdReader,
		func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)) },
	},
}

// Parse reads a Content-Encoding header.
func Parse(header string) (Chain, error) {
	var chain Chain
	for name := range strings.SplitSeq(header, ",") {
		name = strings.ToLower(strings.TrimSpace(name))
		if name == "" || name == "identity" {
			continue
		}
		c, ok := codecs[name]
		if !ok || len(chain) == maxLayers {
			return nil, ErrUnsupported
		}
		chain = append(chain, c)
	}
	return chain, nil
}

// Encode applies the codings to a whole body.
func (c Chain) Encode(body []byte) ([]byte, error) {
	for _, layer := range c {
		var out bytes.Buffer
		w, err := layer.writer(&out)
		if err != nil {
			return nil, fmt.Errorf("encoding the body: %w", err)
		}
		_, err = w.Write(body)
		if err := errors.Join(err, w.Close()); err != nil {
			return nil, fmt.Errorf("encoding the body: %w", err)
		}
		body = out.Bytes()
	}
	return body, nil
}

// decode reads source to its end, and hands over each piece of plain text until
// emit returns false.
func (c Chain) decode(source io.Reader, emit func([]byte) bool) error {
	var inputs []*bufio.Reader
	between := &rationed{left: betweenLayers}
	for _, layer := range slices.Backward(c) {
		if len(inputs) > 0 {
			between.Reader, source = source, between
		}
		input := bufio.NewReader(source)
		if _, err := input.Peek(1); errors.Is(err, io.EOF) {
			source = input // An empty body is empty in every coding.
			break
		}
		r, err := layer.reader(input)
		if err != nil {
			return err
		}
		defer r.Close()
		source, inputs = r, append(inputs, input)
	}
	buf := make([]byte, 16<<10)
	for {
		n, err := source.Read(buf)
		between.left += betweenLayersPerByte * n
		if n > 0 && !emit(buf[:n]) {
			return nil
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	// Another decoder might make text of bytes that follow the end.
	for _, input := range slices.Backward(inputs) {
		if _, err := input.Peek(1); !errors.Is(err, io.EOF) {
			return ErrCorrupt
		}
	}
	return nil
}
