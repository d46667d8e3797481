package recording

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/shieldmesh/shieldmesh/internal/policy"
)

// maxExchangeBytes bounds a line or a HAR entry, and a body once decompressed.
const maxExchangeBytes = 256 << 20

var errTooLarge = fmt.Errorf("the exchange is over the limit of %d MiB", maxExchangeBytes>>20)

// Entry is an exchange in a file.
type Entry struct {
	Exchange
	// Place is "FILE:LINE", or "FILE#N" for the Nth entry of a HAR file.
	Place string
}

var (
	startsAsHAR      = regexp.MustCompile(`^\s*\{\s*"log"\s*:`)
	startsAsIndented = regexp.MustCompile(`^\s*(\[|\{\r?\n)`)
)

// Read yields the exchanges of a file of JSON lines or a HAR file, in UTF-8 or UTF-16,
// which may be in gzip. It holds one at a time, and goes on after one that is faulty.
// Errors start with their place, and quote no value.
func Read(name string, file io.Reader) iter.Seq2[*Entry, error] {
	return func(yield func(*Entry, error) bool) {
		plain, err := Gunzip(file)
		if err != nil {
			yield(nil, fmt.Errorf("%s: %w", name, err))
			return
		}
		text := bufio.NewReader(transform.NewReader(plain, unicode.BOMOverride(transform.Nop)))
		start, err := text.Peek(text.Size())
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			yield(nil, fmt.Errorf("%s: %w", name, err))
		case startsAsHAR.Match(start):
			readHAR(name, text, yield)
		case startsAsIndented.Match(start):
			yield(nil, fmt.Errorf("%s: the JSON is an array or is indented; put each exchange on one line, as jq -c does", name))
		default:
			readLines(name, text, yield)
		}
	}
}

// Gunzip returns file's content, decompressed if it is in gzip.
func Gunzip(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	start, err := buffered.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == "\x1f\x8b" {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

func readLines(name string, text io.Reader, yield func(*Entry, error) bool) {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxExchangeBytes)
	number := 1
	for ; lines.Scan(); number++ {
		// Files that were joined with cat keep the mark at the start of each.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) == 0 {
			continue
		}
		entry := &Entry{Place: fmt.Sprintf("%s:%d", name, number)}
		err := parseLine(line, &entry.Exchange)
		if err != nil {
			entry, err = nil, fmt.Errorf("%s: %w", entry.Place, err)
		}
		if !yield(entry, err) {
			return
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		yield(nil, fmt.Errorf("%s:%d: %w", name, number, errTooLarge))
	} else if err != nil {
		yield(nil, fmt.Errorf("%s:%d: %w", name, number, err))
	}
}

func parseLine(line []byte, e *Exchange) error {
	var members, workload map[string]json.RawMessage
	if json.Unmarshal(line, &members) != nil {
		return errors.New("not a whole JSON object; a recording has one on each line, or is a HAR file")
	}
	_ = json.Unmarshal(members["workload"], &workload) // It is optional, and its type is checked below.
	if err := errors.Join(checkSpelling[Exchange](members), checkSpelling[policy.Workload](workload)); err != nil {
		return err
	}
	if err := json.Unmarshal(line, e); err != nil {
		return withoutValue(err)
	}
	for _, required := range [][2]string{{"host", e.Host}, {"method", e.Method}, {"path", e.Path}} {
		if required[1] == "" {
			return fmt.Errorf("the field %q is missing", required[0])
		}
	}
	if e.Status == 0 && len(e.Response)+len(e.ResponseBase64) > 0 {
		return errors.New(`there is a response, but the field "status" is missing`)
	}
	return nil
}

// checkSpelling refuses a member whose name is nearly that of an absent field of T.
// Other members are a recorder's notes.
func checkSpelling[T any](members map[string]json.RawMessage) error {
	var fields []string
	for field := range reflect.TypeFor[T]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields = append(fields, name)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if slices.Contains(fields, name) {
			continue
		}
		for _, field := range fields {
			edits := min(len(field)/2, 2)
			if members[field] == nil && len(field) > 3 && len(name) <= len(field)+edits &&
				levenshtein.ComputeDistance(strings.ToLower(name), field) <= edits && strings.EqualFold(name[:min(len(name), 1)], field[:1]) {
				return fmt.Errorf("unknown field %q; did you mean %q?", name, field)
			}
		}
	}
	return nil
}

// withoutValue rewords the errors of [json.Unmarshal], some of which quote the input.
func withoutValue(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := map[reflect.Kind]string{
			reflect.String: "a string", reflect.Int: "a whole number", reflect.Float64: "a number", reflect.Bool: "true or false",
			reflect.Map: "an object", reflect.Struct: "an object",
		}[mismatch.Type.Kind()]
		if want == "" {
			return fmt.Errorf("the field %.64q has the wrong type", mismatch.Field)
		}
		return fmt.Errorf("the field %.64q must be %s", mismatch.Field, want)
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return errors.New("a body is not in base64")
	}
	if _, ok := errors.AsType[*time.ParseError](err); ok {
		return errors.New(`the field "time" must be in RFC 3339 form`)
	}
	return errors.New("the fields do not have the types of an exchange")
}
