package policy

import "github.com/open-policy-agent/opa/v1/ast"

// maxWeight bounds the size of the types that the compiler infers.
const maxWeight = 1 << 19

// weigher estimates the size of the types that the compiler will infer. A type
// spells out each copy of a value, so with b := [a, a], c := [b, b] and so on,
// it doubles on every line.
type weigher struct {
	compiler *ast.Compiler
	rules    map[*ast.Rule]int
	vars     map[ast.Var]int
	total    int
}

// checkWeight is a stage of the compiler. By then, each body is in the order of
// its evaluation, and no rule is recursive.
func checkWeight(compiler *ast.Compiler) *ast.Error {
	w := weigher{compiler: compiler, rules: map[*ast.Rule]int{}}
	for _, rule := range compiler.Modules[moduleName].Rules {
		if w.rule(rule); w.total > maxWeight {
			return ast.NewError(ast.CompileErr, rule.Location,
				"with each name written out in full, the module has more than %d values; do not build values from copies of copies", maxWeight)
		}
	}
	return nil
}

func (w *weigher) rule(rule *ast.Rule) int {
	if weight, known := w.rules[rule]; known || rule == nil {
		return weight
	}
	w.rules[rule] = 1
	outer := w.vars
	w.vars = map[ast.Var]int{}
	w.rules[rule] = w.produced(rule.Body, rule.Head) + w.rule(rule.Else)
	w.vars = outer
	return w.rules[rule]
}

// produced returns the weight of the heads of a rule or a comprehension.
func (w *weigher) produced(body ast.Body, heads ...any) int {
	for _, expr := range body {
		w.expr(expr)
	}
	weight := 0
	for _, head := range heads {
		weight += w.weigh(head)
	}
	return weight
}

// expr gives the expression's new variables the weight of its heaviest term.
func (w *weigher) expr(expr *ast.Expr) {
	if every, ok := expr.Terms.(*ast.Every); ok {
		w.bind(w.weigh(every.Domain), w.unbound(every.KeyValueVars()))
		w.produced(every.Body)
		return
	}
	fresh := w.unbound(expr.Vars(ast.VarVisitorParams{SkipClosures: true, SkipRefCallHead: true}))
	for _, with := range expr.With {
		w.weigh(with)
	}
	terms, isCall := expr.Terms.([]*ast.Term)
	if !isCall {
		w.bind(w.weigh(expr.Terms), fresh)
		return
	}
	// In [b, c] = [[a, a], [b, b]], each variable may feed the next.
	rounds := 1
	if expr.IsEquality() && len(terms) == 3 && sharesAny(terms[1], fresh) && sharesAny(terms[2], fresh) {
		rounds = len(fresh)
	}
	for range rounds {
		heaviest := 1
		for _, term := range terms {
			heaviest = max(heaviest, w.weigh(term))
		}
		w.bind(heaviest, fresh)
	}
}

func (w *weigher) unbound(vars ast.VarSet) ast.VarSet {
	for name := range vars {
		if w.vars[name] > 0 || ast.RootDocumentNames.Contains(ast.NewTerm(name)) {
			delete(vars, name)
		}
	}
	return vars
}

// sharesAny reports whether term is a collection with one of the variables in it.
func sharesAny(term *ast.Term, vars ast.VarSet) bool {
	switch term.Value.(type) {
	case *ast.Array, ast.Object:
		return len(term.Vars().Intersect(vars)) > 0
	default:
		return false
	}
}

func (w *weigher) bind(weight int, vars ast.VarSet) {
	for name := range vars {
		w.vars[name] = max(weight, 1)
	}
}

// weigh counts the values in node, with those that its names stand for. Once the
// total is over the limit, it counts nothing more.
func (w *weigher) weigh(node any) int {
	weight := 0
	ast.NewGenericVisitor(func(node any) bool {
		if w.total > maxWeight {
			return true
		}
		own, whole := w.own(node)
		weight, w.total = weight+own, w.total+own
		return whole
	}).Walk(node)
	return weight
}

// own returns what a node adds, and whether that covers all that is in it.
func (w *weigher) own(node any) (weight int, whole bool) {
	switch node := node.(type) {
	case ast.Var:
		return max(w.vars[node], 1), true
	case ast.Ref:
		if !node.HasPrefix(ast.DefaultRootRef) {
			return w.weigh(node[0]), true
		}
		for _, rule := range w.compiler.GetRulesDynamicWithOpts(node, ast.RulesOptions{}) {
			weight += w.rule(rule)
		}
		return weight + 1, true
	case *ast.ArrayComprehension:
		return 1 + w.produced(node.Body, node.Term), true
	case *ast.SetComprehension:
		return 1 + w.produced(node.Body, node.Term), true
	case *ast.ObjectComprehension:
		return 1 + w.produced(node.Body, node.Key, node.Value), true
	case ast.Body:
		return w.produced(node), true
	case ast.Value:
		return 1, false
	default:
		return 0, false
	}
}
