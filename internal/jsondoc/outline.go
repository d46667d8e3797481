package jsondoc

import (
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"
)

// Outline looks at the top level of a document of which only the start may have
// arrived. Of an array, it shows the first element.
type Outline struct {
	// Start is the document so far, without a byte order mark or leading space.
	Start []byte
	// Growing says that more is to come, so that a number at the end may go on.
	Growing bool
	// Closed and Malformed say why the last walk of Members ran out: the value
	// ended, or it is not JSON. If neither is set, more bytes are needed.
	Closed, Malformed bool
}

// IsArray reports whether the document is an array.
func (o *Outline) IsArray() bool { return len(o.Start) > 0 && o.Start[0] == '[' }

// Members yields each name at the top level with its value, if that is a scalar,
// in JSON's spelling. It reads no further than the caller walks.
func (o *Outline) Members() iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		dec := newDecoder(o.Start, true)
		defer dec.release()
		err := o.walk(&dec.Decoder, yield)
		o.Malformed = err != nil && !isCutShort(err)
	}
}

func (o *Outline) walk(dec *jsontext.Decoder, yield func(string, []byte) bool) error {
	token, err := dec.ReadToken()
	if err == nil && token.Kind() == '[' {
		token, err = dec.ReadToken()
	}
	if err != nil {
		return err
	}
	if o.Growing && token.Kind() == '0' && dec.InputOffset() == int64(len(o.Start)) {
		return io.ErrUnexpectedEOF
	}
	for isObject := token.Kind() == '{'; isObject; {
		if token, err = dec.ReadToken(); err != nil {
			return err
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		var scalar []byte
		kind := dec.PeekKind()
		nested := kind == '{' || kind == '['
		if !nested {
			if scalar, err = dec.ReadValue(); err != nil {
				scalar = nil
			}
		}
		if !yield(name, scalar) {
			return nil
		}
		if nested {
			err = dec.SkipValue()
		}
		if err != nil {
			return err
		}
	}
	o.Closed = true
	return nil
}
