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
	uses := map[ast.Var]int{}
	ast.WalkVars(compiled, func(v ast.Var) bool {
		uses[v]++
		return false
	})
	refsFrom := map[ast.Var][]ast.Ref{}
	ast.WalkRefs(compiled, func(ref ast.Ref) bool {
		if head, ok := ref[0].Value.(ast.Var); ok {
			refsFrom[head] = append(refsFrom[head], ref)
		}
		return false
	})
	// "some call in input.tool_calls" compiles to "call = input.tool_calls[i]".
	// If call is otherwise only used as in "call.name", just those fields are read.
	narrowed := map[*ast.Term]bool{}
	ast.WalkExprs(compiled, func(expr *ast.Expr) bool {
		if !expr.IsEquality() || len(expr.Operands()) != 2 {
			return false
		}
		alias, isVar := expr.Operand(0).Value.(ast.Var)
		source, isRef := expr.Operand(1).Value.(ast.Ref)
		if isVar && isRef && source.HasPrefix(ast.InputRootRef) && len(refsFrom[alias]) > 0 && uses[alias] == len(refsFrom[alias])+1 {
			narrowed[expr.Operand(1)] = true
			for _, ref := range refsFrom[alias] {
				reads.add(source.Concat(ref[1:]))
			}
		}
		return false
	})
	ast.WalkTerms(compiled, func(term *ast.Term) bool {
		if ref, ok := term.Value.(ast.Ref); ok && ref.HasPrefix(ast.InputRootRef) && !narrowed[term] {
			reads.add(ref)
		}
		return false
	})
	return reads
}
