package spec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

var (
	hostnamePattern = regexp.MustCompile(`^[A-Za-z0-9](?:[._-]*[A-Za-z0-9])*$`)
	// An exponent makes a number of any size from a few characters.
	exponentPattern = regexp.MustCompile(`\$\{[^}]*[0-9.][eE]`)
)

// IsHostname reports whether name is fit to be a machine's and a member's name.
func IsHostname(name string) bool { return len(name) <= 63 && hostnamePattern.MatchString(name) }

// NamePattern is `member_name`: text with ${index}, ${hostname} and arithmetic in it.
type NamePattern struct {
	text       string
	expression hclsyntax.Expression
}

// MarshalText implements encoding.TextMarshaler.
func (p NamePattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *NamePattern) UnmarshalText(text []byte) error {
	if len(text) > 200 {
		return errors.New("is longer than 200 characters")
	}
	expression, diagnostics := hclsyntax.ParseTemplate(text, "member_name", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return errors.New(diagnostics[0].Detail)
	}
	simple := !exponentPattern.Match(text)
	_ = hclsyntax.VisitAll(expression, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			simple = simple && (node.Traversal.RootName() == "index" || node.Traversal.RootName() == "hostname")
		case *hclsyntax.TemplateExpr, *hclsyntax.TemplateWrapExpr, *hclsyntax.LiteralValueExpr,
			*hclsyntax.BinaryOpExpr, *hclsyntax.ConditionalExpr, *hclsyntax.ParenthesesExpr:
		default:
			simple = false
		}
		return nil
	})
	if !simple {
		return errors.New("may hold only ${index}, ${hostname} and arithmetic, as in etcd${index + 1}")
	}
	*p = NamePattern{string(text), expression}
	return nil
}

// UsesHostname reports whether a member's name depends on its machine, and so does not pass to a replacement.
func (p NamePattern) UsesHostname() bool {
	return slices.ContainsFunc(p.expression.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "hostname" })
}

// For returns the name of the member with this index and hostname.
func (p NamePattern) For(index int, hostname string) (string, error) {
	if before, after, found := strings.Cut(p.text, "${index}"); found && !strings.ContainsAny(before+after, "$%") {
		// The usual pattern, for which HCL would be a large part of a boot.
		if name := before + strconv.Itoa(index) + after; IsHostname(name) {
			return name, nil
		}
	}
	result, diagnostics := p.expression.Value(&hcl.EvalContext{Variables: map[string]cty.Value{
		"index":    cty.NumberIntVal(int64(index)),
		"hostname": cty.StringVal(hostname),
	}})
	if diagnostics.HasErrors() {
		return "", errors.New(diagnostics[0].Detail)
	}
	result, err := convert.Convert(result, cty.String)
	if err != nil || result.IsNull() {
		return "", errors.New("does not give text")
	}
	name := result.AsString()
	if !IsHostname(name) {
		return "", fmt.Errorf("gives %q, which is not a host name of at most 63 characters", Shorten(name))
	}
	return name, nil
}

func (s *Spec) completeMemberName() *Error {
	if s.MemberName.text == "" {
		if err := s.MemberName.UnmarshalText([]byte(s.Name + "-${index}")); err != nil {
			return Fault("member_name", "%v", err)
		}
	}
	taken := map[string]bool{}
	for index := range s.MaxSize {
		name, err := s.MemberName.For(index, fmt.Sprint("h", index))
		if err != nil {
			return Fault("member_name", "%v", err)
		}
		if taken[name] {
			return Fault("member_name", "gives %q to more than one member; use ${index} or ${hostname} in it", name)
		}
		taken[name] = true
	}
	return nil
}
