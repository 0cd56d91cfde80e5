package template

import (
	"encoding/base64"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template/budget"
)

// Preview is Render with masks in place of the secrets and the gossip keys. The masks go in before rendering, so no function can carry
// a secret through. The secrets named in changed, which is sorted, get a mask of their own.
func (set *Set) Preview(b *budget.Budget, format Format, f roster.Facts, changed []string) (Parts, error) {
	in, err := set.scope(b, f.Masked(), set.secrets)
	if err != nil {
		return Parts{}, err
	}
	var hidden []string
	parts, err := set.gather(b, format, func(t *template) (piece, error) {
		p, err := t.piece(in)
		if err != nil || !t.secret {
			return p, err
		}
		p, shown := set.masked(t, in, changed)
		if !shown {
			hidden = append(hidden, t.name)
		}
		return p, b.Err()
	})
	parts.Hidden = hidden
	return parts, err
}

// masked tries the readable mask, and then one that passes for base64, a number or a bool.
func (set *Set) masked(t *template, in scope, changed []string) (piece, bool) {
	if in.budget.Spend(budget.Steps(len(in.names)+set.secretSteps)) != nil {
		return piece{}, false
	}
	in.names = maps.Clone(in.names)
	for _, typed := range []bool{false, true} {
		for name, secret := range set.secrets {
			_, isChanged := slices.BinarySearch(changed, name)
			in.names[name] = mask{typed, isChanged}.over(secret)
		}
		if p, err := t.render(in); err == nil {
			return p, true
		}
	}
	return piece{}, false
}

type mask struct{ typed, changed bool }

// over keeps what a template needs to take the same branches: a value's shape, and whether it is null or empty.
func (m mask) over(secret cty.Value) cty.Value {
	text, number := spec.Mask, int64(0)
	if m.changed {
		text, number = spec.ChangedMask, 1
	}
	switch kind := secret.Type(); {
	case secret.IsNull() || secret.RawEquals(cty.StringVal("")):
		return secret
	case kind.IsTupleType():
		items := secret.AsValueSlice()
		for i, item := range items {
			items[i] = m.over(item)
		}
		return cty.TupleVal(items)
	case kind.IsObjectType():
		attributes := secret.AsValueMap()
		for name, attribute := range attributes {
			attributes[name] = m.over(attribute)
		}
		return cty.ObjectVal(attributes)
	case !m.typed:
		return cty.StringVal(text)
	case kind == cty.Number:
		return cty.NumberIntVal(number)
	case kind == cty.Bool:
		return cty.BoolVal(m.changed)
	default:
		return cty.StringVal(base64.StdEncoding.EncodeToString([]byte(text)))
	}
}
