// Package jsondoc reads JSON while keeping the place of every value, so that an
// edit changes only the bytes that it must.
package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxValues bounds the names and values of one document, and so its index.
const MaxValues = 1 << 21

// DefaultMaxDepth is the nesting allowed when Options leaves it at zero.
const DefaultMaxDepth = 256

// Errors past a limit. Any other error means that the text is malformed. No
// error of this package quotes the text.
var (
	ErrTooDeep       = errors.New("JSON is nested too deeply")
	ErrTooManyValues = fmt.Errorf("JSON has more than %d values", MaxValues)
)

// Options tunes parsing.
type Options struct {
	MaxDepth int
	// AllowDuplicates accepts a name that repeats within an object. It suits
	// data that is only ever read whole.
	AllowDuplicates bool
}

// Doc is a parsed document. It refers to its source, which must not change. The
// zero Doc is ready to parse, and a Doc is not safe for concurrent use.
type Doc struct {
	src   []byte
	nodes []node
	err   error
	// opts are those under which src was valid. They are zero if it was not.
	opts Options
}

// node is one value or member name. Nodes are stored in source order.
type node struct {
	start, end int32
	// next is the index after this node's subtree.
	next   int32
	parent int32
	// tags is a name's [tagOf], and for an object those of all its names.
	tags   uint32
	kind   Kind
	isName bool
	// plain marks a string without escapes. A plain name is also ASCII.
	plain bool
	// mayRepeat marks an object in which two names share a tag.
	mayRepeat bool
}

type decoder struct {
	jsontext.Decoder
	source bytes.Buffer
}

var (
	decoders = sync.Pool{New: func() any { return new(decoder) }}
	// Invalid UTF-8 is refused apart, so this only admits escaped lone
	// surrogates, which JavaScript clients write when they cut a string.
	strict  = jsontext.AllowInvalidUTF8(true)
	lenient = jsontext.AllowDuplicateNames(true)
)

func newDecoder(src []byte, allowDuplicates bool) *decoder {
	dec, _ := decoders.Get().(*decoder)
	dec.source = *bytes.NewBuffer(src)
	if allowDuplicates {
		dec.Reset(&dec.source, strict, lenient)
	} else {
		dec.Reset(&dec.source, strict)
	}
	return dec
}

func (dec *decoder) release() {
	dec.source = bytes.Buffer{}
	dec.Reset(&dec.source)
	decoders.Put(dec)
}

// Parse reads src, which holds one value after an optional byte order mark.
func Parse(src []byte, opts Options) (*Doc, error) {
	d := new(Doc)
	if err := d.Parse(src, opts); err != nil {
		return nil, err
	}
	return d, nil
}

// Parse reads src into d, reusing its memory. Earlier Values of d become invalid.
func (d *Doc) Parse(src []byte, opts Options) error {
	if opts.MaxDepth == 0 {
		opts.MaxDepth = DefaultMaxDepth
	}
	if !utf8.Valid(src) {
		return errors.New("JSON is not valid UTF-8")
	}
	reused := d.opts == opts && d.reparse(src)
	d.src, d.err, d.opts = src, nil, Options{}
	if !reused {
		if err := d.index(opts); errors.Is(err, errMalformed) {
			return diagnose(src, opts)
		} else if err != nil {
			return err
		}
	}
	d.opts = opts
	return nil
}

// Root returns the document's value.
func (d *Doc) Root() Value { return Value{d, 0} }

// Err reports an ambiguity that a lookup met; see [Value.Get].
func (d *Doc) Err() error { return d.err }

// diagnose finds the first fault of a malformed document. It rewords the decoder's
// error, whose own text quotes the input.
func diagnose(src []byte, opts Options) error {
	body := TrimStart(src)
	dec := newDecoder(body, opts.AllowDuplicates)
	defer dec.release()
	err, base := dec.SkipValue(), len(src)-len(body)
	var syntax *jsontext.SyntacticError
	switch {
	case err == nil:
		return errMalformed
	case isCutShort(err) || !errors.As(err, &syntax):
		return errors.New("JSON ends too early")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("JSON has a duplicate key at byte %d", base+int(syntax.ByteOffset))
	default:
		return fmt.Errorf("JSON is invalid at byte %d", base+int(syntax.ByteOffset))
	}
}

func isCutShort(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

const byteOrderMark = "\xef\xbb\xbf"

// TrimStart drops a byte order mark and white space from the start of src.
func TrimStart(src []byte) []byte {
	src = bytes.TrimPrefix(src, []byte(byteOrderMark))
	for len(src) > 0 && isSpace(src[0]) {
		src = src[1:]
	}
	return src
}

// IsBlank reports whether src is only JSON's white space.
func IsBlank(src []byte) bool {
	for _, c := range src {
		if !isSpace(c) {
			return false
		}
	}
	return true
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }
