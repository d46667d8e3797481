package policy

import "github.com/open-policy-agent/opa/v1/ast"

// readSet holds the parts of the input that a module may read, as a field and
// a field of it, or of its elements. An empty name stands for every field.
type readSet map[[2]string]bool

func (r readSet) has(parent, name string) bool {
	return r[[2]string{}] || r[[2]string{parent}] || r[[2]string{parent, name}]
}

func (r readSet) hasAny(parent string) bool {
	for read := range r {
		if read[0] == "" || read[0] == parent {
			return true
		}
	}
	return false
}

// add records a reference that starts with input.
func (r readSet) add(ref ast.Ref) {
	name := func(i int) string {
		if i >= len(ref) {
			return ""
		}
		s, _ := ref[i].Value.(ast.String)
		return string(s)
	}
	switch parent := name(1); parent {
	case "":
		r[[2]string{}] = true
	case "findings", "tool_calls", "tools":
		r[[2]string{parent, name(3)}] = true
	default:
		r[[2]string{parent, name(2)}] = true
	}
}

// inputReads finds what a compiled module may read. It errs towards more.
func inputReads(compiled *ast.Module) readSet {
	reads := readSet{}
	ast.WalkRefs(compiled, func(ref ast.Ref) bool {
		if ref.HasPrefix(ast.InputRootRef) {
			reads.add(ref)
		}
		return false
	})
	return reads
}
