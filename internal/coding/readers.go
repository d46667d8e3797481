package coding

import (
	"bufio"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// gzipReader reads members one by one. Left to itself, the library keeps a member's
// last bytes until it sees what follows, and a proxy may never announce the end.
type gzipReader struct {
	*gzip.Reader
	source *bufio.Reader
}

func newGzipReader(source *bufio.Reader) (io.ReadCloser, error) {
	r, err := gzip.NewReader(source)
	return gzipReader{r, source}, err
}

func (r gzipReader) Read(p []byte) (int, error) {
	for {
		r.Multistream(false)
		n, err := r.Reader.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		if err := r.Reset(r.source); err != nil {
			return 0, err
		}
	}
}

// newDeflateReader accepts both meanings of "deflate": zlib, and the raw stream
// that some servers send.
func newDeflateReader(r *bufio.Reader) (io.ReadCloser, error) {
	if start, err := r.Peek(2); err == nil && start[0]&0x0f == 8 && (int(start[0])<<8|int(start[1]))%31 == 0 {
		return zlib.NewReader(r)
	}
	return flate.NewReader(r), nil
}

func newZstdReader(r *bufio.Reader) (io.ReadCloser, error) {
	d, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return d.IOReadCloser(), nil
}

// rationed is a reader that fails once it has used up what is left.
type rationed struct {
	io.Reader
	left int
}

func (r *rationed) Read(p []byte) (int, error) {
	if r.left < 0 {
		return 0, ErrCorrupt
	}
	n, err := r.Reader.Read(p)
	r.left -= n
	return n, err
}
