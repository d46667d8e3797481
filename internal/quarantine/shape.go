package quarantine

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	errForeignRef = errors.New(`a $ref must be a pointer into the schema, such as "#/$defs/item"`)

	emailPattern = regexp.MustCompile(`^[\w.+-]{1,64}@[A-Za-z0-9.-]{1,128}$`)
	uuidPattern  = regexp.MustCompile(`^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$`)

	// formats are those that leave no room for a sentence. The validator asserts none.
	formats = map[string]func(string) bool{
		"date": isTime(time.DateOnly), "date-time": isTime(time.RFC3339), "email": emailPattern.MatchString, "uuid": uuidPattern.MatchString,
	}
)

func isTime(layout string) func(string) bool {
	return func(text string) bool {
		_, err := time.Parse(layout, text)
		return err == nil && len(text) <= len(time.RFC3339Nano)
	}
}

// shape is what a schema declares at one place. What it does not declare never goes
// on, so a keyword that it does not follow can only hide more.
type shape struct {
	properties map[string]*shape
	items      *shape
	// others apply at the same place: a $ref, and the members of allOf, anyOf and oneOf.
	others  []*shape
	choices []any
	// tests each pass only strings that are not free text.
	tests []func(string) bool
}

type shapeReader struct {
	root  any
	byRef map[string]*shape
	err   error
}

func readShape(schema any) (*shape, error) {
	r := shapeReader{root: schema, byRef: map[string]*shape{}}
	root := r.read(schema)
	return root, r.err
}

func (r *shapeReader) read(node any) *shape {
	keywords, _ := node.(map[string]any)
	s := &shape{properties: map[string]*shape{}}
	properties, _ := keywords["properties"].(map[string]any)
	for name, property := range properties {
		s.properties[name] = r.read(property)
	}
	if items, ok := keywords["items"]; ok {
		s.items = r.read(items)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		members, _ := keywords[keyword].([]any)
		for _, member := range members {
			s.others = append(s.others, r.read(member))
		}
	}
	if ref, ok := keywords["$ref"].(string); ok {
		s.others = append(s.others, r.follow(ref))
	}
	choices, _ := keywords["enum"].([]any)
	s.choices = append(slices.Clone(choices), keywords["const"])
	if source, ok := keywords["pattern"].(string); ok {
		if pattern, err := regexp.Compile(`^(?:` + source + `)$`); err == nil {
			s.tests = append(s.tests, pattern.MatchString)
		}
	}
	if format, _ := keywords["format"].(string); formats[format] != nil {
		s.tests = append(s.tests, formats[format])
	}
	return s
}

func (r *shapeReader) follow(ref string) *shape {
	if r.byRef[ref] != nil {
		return r.byRef[ref]
	}
	s := new(shape)
	r.byRef[ref] = s
	pointer, err := url.PathUnescape(ref)
	steps, node := strings.Split(pointer, "/"), r.root
	for _, step := range steps[1:] {
		node = child(node, step)
	}
	if err != nil || steps[0] != "#" || node == nil {
		r.err = errForeignRef
	}
	s.others = []*shape{r.read(node)}
	return s
}

// child takes one step of a JSON pointer. It returns nil if that leads nowhere.
func child(node any, step string) any {
	list, _ := node.([]any)
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list) {
		return list[i]
	}
	object, _ := node.(map[string]any)
	return object[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
}

// place is all the shapes that apply to one value.
type place []*shape

func (p place) with(s *shape) place {
	if s == nil || slices.Contains(p, s) {
		return p
	}
	p = append(p, s)
	for _, other := range s.others {
		p = p.with(other)
	}
	return p
}

// member returns the place of a property, which is empty if none declares it.
func (p place) member(name string) (inner place) {
	for _, s := range p {
		inner = inner.with(s.properties[name])
	}
	return inner
}

func (p place) element() (inner place) {
	for _, s := range p {
		inner = inner.with(s.items)
	}
	return inner
}

// has reports whether a dotted path, which leads through arrays, is declared.
func (p place) has(path string) bool {
	for name := range strings.SplitSeq(path, ".") {
		for i := 0; i < len(p); i++ { // The place grows.
			p = p.with(p[i].items)
		}
		p = p.member(name)
	}
	return len(p) > 0
}

// constrains reports whether text is a value of the schema's, not free text.
func (p place) constrains(text string) bool {
	return slices.ContainsFunc(p, func(s *shape) bool {
		return slices.Contains(s.choices, any(text)) || slices.ContainsFunc(s.tests, func(test func(string) bool) bool { return test(text) })
	})
}
