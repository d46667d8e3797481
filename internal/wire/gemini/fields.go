package gemini

import (
	"strings"
	"unicode"

	"github.com/shieldmesh/shieldmesh/internal/jsondoc"
	"github.com/shieldmesh/shieldmesh/internal/wire"
)

// spellings returns the camelCase names, each with its snake_case form.
func spellings(names ...string) []string {
	var all []string
	for _, name := range names {
		var snake strings.Builder
		for _, r := range name {
			if unicode.IsUpper(r) {
				snake.WriteByte('_')
			}
			snake.WriteRune(unicode.ToLower(r))
		}
		if all = append(all, name); snake.String() != name {
			all = append(all, snake.String())
		}
	}
	return all
}

// exemptions is a tree of the members that must not be scanned. Its leaves are nil.
type exemptions map[string]exemptions

// exempt returns the tree of the dotted paths, in every spelling. A path leads
// through lists without naming them.
func exempt(paths ...string) exemptions {
	below := map[string][]string{}
	tree := exemptions{}
	for _, path := range paths {
		first, rest, more := strings.Cut(path, ".")
		for _, name := range spellings(first) {
			if tree[name] = nil; more {
				below[name] = append(below[name], rest)
			}
		}
	}
	for name, rests := range below {
		tree[name] = exempt(rests...)
	}
	return tree
}

// addRest adds all of v that is not exempt, as parts like base.
func (e exemptions) addRest(m *wire.Message, base wire.Part, v jsondoc.Value) {
	for item := range v.Each() {
		if item.Kind() != jsondoc.Object {
			m.AddValue(base, item)
		}
		for name, value := range item.Members() {
			e.addMember(m, base, name, value)
		}
	}
}

func (e exemptions) addMember(m *wire.Message, base wire.Part, name, value jsondoc.Value) {
	if below, listed := e[string(name.Bytes())]; !listed {
		m.AddValue(base, value)
	} else if below != nil {
		below.addRest(m, base, value)
	}
}
