package hcltemplate

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// scope is what is known of an expression's surroundings before any value is.
type scope struct {
	source  string   // the enclosing ${...} or %{...}
	loop    *binding // the innermost
	trying  bool     // inside try() or can()
	testing *test    // the innermost condition that asks what exists
}

// binding is the names that one loop declares.
type binding struct {
	key, value string
	collection *reference // nil where the collection is computed
	outer      *binding
	depth      int
}

// test is a condition such as can(x.a) or length(x) > 0, under which x.a may be missing.
type test struct {
	first, end int // its references, among the template's
	outer      *test
}

// compiler rewrites HCL's syntax tree so that evaluating it is charged for, and notes its references.
type compiler struct {
	template *Template
	probes   int // calls so far that can ask what exists
	err      *Error
}

func (c *compiler) fail(at hcl.Range, message string) {
	if c.err == nil {
		c.err = errorAt(at.Start.Line, "%s", message)
	}
}

func (c *compiler) compile(expr hclsyntax.Expression, in scope, role role) hclsyntax.Expression {
	if expr == nil {
		return nil
	}
	m := &metered{Expression: c.rewrite(expr, in), role: role, cost: 2}
	m.cost += buildingSteps(m.Expression)
	if in.loop != nil {
		m.cost += steps(in.loop.depth) / 4
	}
	return m
}

// buildingSteps charges for the memory of a new collection. The smallest map takes 600 bytes, since its type is a map too.
func buildingSteps(expr hclsyntax.Expression) steps {
	switch e := expr.(type) {
	case *hclsyntax.ObjectConsExpr:
		return 60
	case *hclsyntax.ForExpr:
		if e.KeyExpr != nil {
			return 60
		}
		return 8
	case *hclsyntax.TupleConsExpr:
		return 8
	default:
		return 0
	}
}

func (c *compiler) compileAll(exprs []hclsyntax.Expression, in scope, role role) {
	for i, expr := range exprs {
		exprs[i] = c.compile(expr, in, role)
	}
}

func (c *compiler) rewrite(expr hclsyntax.Expression, in scope) hclsyntax.Expression {
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return c.reference(e, in)
	case *hclsyntax.RelativeTraversalExpr:
		e.Source = c.compile(e.Source, in, asIs)
		return traversal{e}
	case *hclsyntax.IndexExpr:
		e.Collection, e.Key = c.compile(e.Collection, in, asIs), c.compile(e.Key, in, asIs)
		return indexing{e}
	case *hclsyntax.FunctionCallExpr:
		return c.call(e, in)
	case *hclsyntax.ConditionalExpr:
		e.Condition, in = c.condition(e.Condition, in)
		e.TrueResult, e.FalseResult = c.compile(e.TrueResult, in, asIs), c.compile(e.FalseResult, in, asIs)
		return choice{e}
	case *hclsyntax.ForExpr:
		in = c.loopHead(e, in)
		e.CondExpr, in = c.condition(e.CondExpr, in)
		e.KeyExpr, e.ValExpr = c.compile(e.KeyExpr, in, asText), c.compile(e.ValExpr, in, asMember)
	case *hclsyntax.SplatExpr:
		e.Source = c.compile(e.Source, in, asOperand)
		if ref, ok := e.Source.(*metered).Expression.(*reference); ok {
			if each, ok := e.Each.(*hclsyntax.RelativeTraversalExpr); ok && each.Source == e.Item {
				ref.each = each.Traversal
			}
		}
		e.Each = splatItem{c.compile(e.Each, in, asIs)}
	case *hclsyntax.BinaryOpExpr:
		role := operandRole(e.Op)
		if e.Op.ShortCircuit != nil {
			e.LHS, in = c.condition(e.LHS, in)
		} else {
			e.LHS = c.compile(e.LHS, in, role)
		}
		e.RHS = c.compile(e.RHS, in, role)
		if e.Op == hclsyntax.OpModulo {
			return remainder{e}
		}
	case *hclsyntax.UnaryOpExpr:
		e.Val = c.compile(e.Val, in, operandRole(e.Op))
	case *hclsyntax.TemplateExpr:
		c.compileAll(e.Parts, in, asText)
	case *hclsyntax.TupleConsExpr:
		c.compileAll(e.Exprs, in, asMember)
	case *hclsyntax.ObjectConsExpr:
		for i, item := range e.Items {
			e.Items[i].KeyExpr, e.Items[i].ValueExpr = c.compile(item.KeyExpr, in, asText), c.compile(item.ValueExpr, in, asMember)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		// HCL takes a bare name as the key itself, and refuses a dotted one.
		if _, bare := e.Wrapped.(*hclsyntax.ScopeTraversalExpr); e.ForceNonLiteral || !bare && hcl.ExprAsKeyword(e.Wrapped) == "" {
			return c.rewrite(e.Wrapped, in)
		}
	case *hclsyntax.TemplateJoinExpr:
		e.Tuple = c.compile(e.Tuple, in, asOperand)
	case *hclsyntax.TemplateWrapExpr:
		return c.rewrite(e.Wrapped, in)
	case *hclsyntax.ParenthesesExpr:
		return c.rewrite(e.Expression, in)
	case *hclsyntax.LiteralValueExpr, *hclsyntax.AnonSymbolExpr:
	default:
		c.fail(expr.Range(), "this kind of expression is not supported")
	}
	return expr
}

func operandRole(op *hclsyntax.Operation) role {
	if op.Impl.Params()[0].Type == cty.Number {
		return asNumber
	}
	return asOperand
}

// condition compiles a condition, and returns the scope of what depends on it.
func (c *compiler) condition(expr hclsyntax.Expression, in scope) (hclsyntax.Expression, scope) {
	probes, first := c.probes, len(c.template.references)
	expr = c.compile(expr, in, asOperand)
	if c.probes > probes {
		in.testing = &test{first, len(c.template.references), in.testing}
	}
	return expr, in
}

// loopHead compiles a loop's collection, and returns the scope of its body.
func (c *compiler) loopHead(e *hclsyntax.ForExpr, in scope) scope {
	e.CollExpr = c.compile(e.CollExpr, in, asCollection)
	b := &binding{key: e.KeyVar, value: e.ValVar, outer: in.loop, depth: 1}
	b.collection, _ = e.CollExpr.(*metered).Expression.(*reference)
	if in.loop != nil {
		b.depth += in.loop.depth
	}
	if b.depth > maxDepth {
		c.fail(e.Range(), depthLimit)
	}
	in.loop = b
	return in
}

func (c *compiler) reference(e *hclsyntax.ScopeTraversalExpr, in scope) *reference {
	ref := &reference{ScopeTraversalExpr: e, source: in.source, visible: in.loop, trying: in.trying, testing: in.testing}
	for b := in.loop; b != nil && ref.loop == nil; b = b.outer {
		if b.key == ref.root() || b.value == ref.root() {
			ref.loop = b
		}
	}
	c.template.references = append(c.template.references, ref)
	if ref.loop == nil {
		c.template.variables[ref.root()] = append(c.template.variables[ref.root()], ref)
	}
	return ref
}

func (c *compiler) call(e *hclsyntax.FunctionCallExpr, in scope) hclsyntax.Expression {
	if slices.Contains([]string{"can", "try", "contains", "keys", "length", "lookup"}, e.Name) {
		c.probes++
	}
	if e.Name == "try" || e.Name == "can" {
		if len(e.Args) == 0 || e.ExpandFinal || e.Name == "can" && len(e.Args) > 1 {
			c.fail(e.Range(), "write try(expression, fallback) or can(expression)")
		}
		in.trying = true
		c.compileAll(e.Args, in, asIs)
		return attempt{e}
	}
	f, known := functions[e.Name]
	switch {
	case c.err != nil:
	case !known:
		c.fail(e.Range(), whyAbsent(e.Name))
	case !e.ExpandFinal && !f.accepts(len(e.Args)):
		c.fail(e.Range(), "wrong number of arguments: write "+e.Name+f.usage)
	}
	c.compileAll(e.Args, in, asIs)
	return call{e, f}
}
