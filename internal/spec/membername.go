package spec

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
)

// An exponent makes a number of any size from a few characters.
var exponentPattern = regexp.MustCompile(`\$\{[^}]*[0-9.][eE]`)

// nameSteps is the cost of a name beside its arithmetic.
const nameSteps = 10

// IsHostname reports whether name is fit to be a machine's and a member's name.
func IsHostname(name string) bool {
	const inner, alphanumeric = "._-", "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	return name != "" && len(name) <= 63 && strings.Trim(name, inner) == name && strings.Trim(name, inner+alphanumeric) == ""
}

// NamePattern is `member_name`: text with ${index}, ${hostname} and arithmetic in it.
type NamePattern struct {
	text         string
	usesHostname bool
	template     *hcltemplate.Template
	// fault is why there is no template. It fails each name and not the reading, since a stored spec must load.
	fault error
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
	template, err := hcltemplate.Parse(budget.Offline.Start(), "member_name", string(text))
	usesHostname := slices.ContainsFunc(expression.Variables(), func(t hcl.Traversal) bool { return t.RootName() == "hostname" })
	*p = NamePattern{string(text), usesHostname, template, withoutPlace(err)}
	return nil
}

// withoutPlace drops the name and line of a template, which a pattern of one line has no use for.
func withoutPlace(err error) error {
	if fault, is := errors.AsType[*hcltemplate.Error](err); is {
		return errors.New(fault.Message)
	}
	return err
}

// UsesHostname reports whether a member's name depends on its machine, and so does not pass to a replacement.
func (p NamePattern) UsesHostname() bool { return p.usesHostname }

// For returns the name of the member with this index and hostname.
func (p NamePattern) For(index int, hostname string) (string, error) {
	return p.ForWithin(budget.Offline.Start(), index, hostname)
}

// ForWithin is For as a part of larger work.
func (p NamePattern) ForWithin(b *budget.Budget, index int, hostname string) (string, error) {
	if err := cmp.Or(p.fault, b.Spend(nameSteps)); err != nil {
		return "", err
	}
	if before, after, found := strings.Cut(p.text, "${index}"); found && !strings.ContainsAny(before+after, "$%") {
		// The usual pattern, for which HCL would be a large part of a boot.
		if name := before + strconv.Itoa(index) + after; IsHostname(name) {
			return name, nil
		}
	}
	output, err := p.template.Render(b, map[string]cty.Value{"index": cty.NumberIntVal(int64(index)), "hostname": cty.StringVal(hostname)})
	if err != nil {
		return "", withoutPlace(err)
	}
	name := output.Text
	if !IsHostname(name) {
		return "", fmt.Errorf("gives %q, which is not a host name of at most 63 characters", Shorten(name))
	}
	return name, nil
}

func (s *Spec) completeMemberName(b *budget.Budget) *Error {
	if s.MemberName.text == "" {
		if err := s.MemberName.UnmarshalText([]byte(s.Name + "-${index}")); err != nil {
			return Fault("member_name", "%v", err)
		}
	}
	taken := map[string]bool{}
	for index := range s.MaxSize {
		name, err := s.MemberName.ForWithin(b, index, fmt.Sprint("h", index))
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
