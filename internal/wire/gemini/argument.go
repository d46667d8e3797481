package gemini

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// maxPathSteps bounds the nesting that a path can build.
const maxPathSteps = 64

// pathStep matches .name, [0], ['name'] or ["name"] at the start of a path.
var pathStep = regexp.MustCompile(`^(?:\.([^.\[]+)|\[(\d+)\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\])`)

// argument is a JSON value that is being built from values at paths.
type argument struct {
	// kind is Object, Array, String, Missing while unset, or Number for any
	// other value, whose JSON is in text.
	kind jsondoc.Kind
	text []byte
	// children are in order of arrival, and in byName under their name or index.
	children []*argument
	byName   map[string]*argument
	name     string
	// channel carries the text of a string.
	channel wire.Channel
}

func (a *argument) isUnset() bool { return a.kind == jsondoc.Missing }

// at returns the value at a path such as $.stops[0].name, and makes it if it is
// new. What cannot be read of a path becomes one name, so that no value is lost.
func (a *argument) at(path string) *argument {
	path = strings.TrimPrefix(path, "$")
	for steps := 0; steps == 0 || path != ""; steps++ {
		step := pathStep.FindStringSubmatch(path)
		if step == nil || steps == maxPathSteps {
			return a.member(path)
		}
		path = path[len(step[0]):]
		if index, err := strconv.Atoi(step[2]); err == nil {
			a = a.element(index)
		} else {
			a = a.member(step[1] + step[2] + unescape(step[3], '\'') + unescape(step[4], '"'))
		}
	}
	return a
}

func unescape(name string, quote byte) string {
	var plain strings.Builder
	for rest := name; rest != ""; {
		r, _, tail, err := strconv.UnquoteChar(rest, quote)
		if err != nil {
			return name
		}
		plain.WriteRune(r)
		rest = tail
	}
	return plain.String()
}

// become empties a if it was of another kind: the last value at a path wins.
func (a *argument) become(kind jsondoc.Kind) {
	if a.kind != kind {
		*a = argument{kind: kind, name: a.name, channel: a.channel}
	}
}

func (a *argument) member(name string) *argument {
	a.become(jsondoc.Object)
	return a.child(name)
}

func (a *argument) child(name string) *argument {
	if a.byName == nil {
		a.byName = map[string]*argument{}
	}
	child := a.byName[name]
	if child == nil {
		child = &argument{name: name}
		a.byName[name], a.children = child, append(a.children, child)
	}
	return child
}

// element closes up the gaps in a list, so that an index cannot claim memory.
func (a *argument) element(index int) *argument {
	a.become(jsondoc.Array)
	return a.child(strconv.Itoa(index))
}

func (a *argument) setJSON(raw []byte) {
	a.become(jsondoc.Number)
	a.text = append(a.text[:0], raw...)
}

// appendText goes on with a string. An empty piece only marks the end of a value.
func (a *argument) appendText(piece []byte) {
	if len(piece) > 0 || a.isUnset() {
		a.become(jsondoc.String)
		a.text = append(a.text, piece...)
	}
}

func (a *argument) appendJSON(out []byte) []byte {
	closer := byte(']')
	switch a.kind {
	case jsondoc.String:
		return append(out, jsondoc.Quote(string(a.text))...)
	case jsondoc.Object:
		closer = '}'
	case jsondoc.Array:
	default:
		return append(out, a.text...)
	}
	out = append(out, byte(a.kind))
	for i, child := range a.children {
		if i > 0 {
			out = append(out, ',')
		}
		if a.kind == jsondoc.Object {
			out = append(append(out, jsondoc.Quote(child.name)...), ':')
		}
		out = child.appendJSON(out)
	}
	return append(out, closer)
}
