package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/spec"
)

var rewrite = flag.Bool("rewrite", false, "write the reference page")

const referencePage = "../../docs/provider-reference.md"

func TestEveryFieldOfTheSpecIsAnAttribute(t *testing.T) {
	var have, want []string
	for name := range fields {
		have = append(have, specName(name))
	}
	for field := range reflect.TypeFor[spec.Spec]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !slices.Contains([]string{"", "-", "old_boot_tokens"}, name) {
			want = append(want, name)
		}
	}
	slices.Sort(have)
	slices.Sort(want)
	testenv.Equal(t, "the fields", strings.Join(have, " "), strings.Join(want, " "))
}

func TestReferenceIsCurrent(t *testing.T) {
	schemas, err := providerserver.NewProtocol6(newProvider())().GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	testenv.Must(t, err)
	for _, fault := range schemas.Diagnostics {
		t.Fatal(fault.Summary, fault.Detail)
	}
	var page strings.Builder
	page.WriteString("# The provider's reference\n\n`make generate` writes this page from the provider's schema. [The provider](provider.md) says how to use it.\n")
	writeBlocks(&page, "provider", map[string]*tfprotov6.Schema{"muster": schemas.Provider})
	writeBlocks(&page, "resource", schemas.ResourceSchemas)
	writeBlocks(&page, "data", schemas.DataSourceSchemas)
	writeBlocks(&page, "ephemeral", schemas.EphemeralResourceSchemas)
	for _, name := range slices.Sorted(maps.Keys(schemas.Functions)) {
		writeFunction(&page, name, schemas.Functions[name])
	}
	if *rewrite {
		testenv.Must(t, os.WriteFile(referencePage, []byte(page.String()), 0o644))
	}
	if written, _ := os.ReadFile(referencePage); string(written) != page.String() {
		t.Errorf("%s is out of date: run make generate", referencePage)
	}
}

func writeBlocks(page *strings.Builder, kind string, schemas map[string]*tfprotov6.Schema) {
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		block := schemas[name].Block
		fmt.Fprintf(page, "\n## %s `%s`\n\n%s\n\n| Attribute | Type | Is | Meaning |\n|---|---|---|---|\n", kind, name, block.Description)
		writeAttributes(page, "", block.Attributes)
	}
}

func writeAttributes(page *strings.Builder, prefix string, attributes []*tfprotov6.SchemaAttribute) {
	for _, use := range []string{"required", "optional", "read"} {
		for _, a := range attributes {
			if !map[string]bool{"required": a.Required, "optional": a.Optional, "read": !a.Required && !a.Optional}[use] {
				continue
			}
			fmt.Fprintf(page, "| `%s%s` | %s | %s%s | %s |\n", prefix, a.Name, typeName(a.ValueType()), use, map[bool]string{true: ", sensitive"}[a.Sensitive], a.Description)
			if a.NestedType != nil {
				writeAttributes(page, a.Name+"[*].", a.NestedType.Attributes)
			}
		}
	}
}

func writeFunction(page *strings.Builder, name string, f *tfprotov6.Function) {
	fmt.Fprintf(page, "\n## function `provider::muster::%s`\n\n%s\n\n| Argument | Type | Meaning |\n|---|---|---|\n", name, f.Description)
	for _, p := range f.Parameters {
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", p.Name, typeName(p.Type), p.Description)
	}
	if p := f.VariadicParameter; p != nil {
		fmt.Fprintf(page, "| `%s...` | %s | %s |\n", p.Name, typeName(p.Type), p.Description)
	}
}

func typeName(t tftypes.Type) string {
	switch t := t.(type) {
	case tftypes.List:
		return "list of " + typeName(t.ElementType)
	case tftypes.Set:
		return "set of " + typeName(t.ElementType)
	case tftypes.Map:
		return "map of " + typeName(t.ElementType)
	case tftypes.Object:
		return "object"
	}
	if t.Is(tftypes.DynamicPseudoType) {
		return "as in the spec"
	}
	return strings.ToLower(strings.TrimPrefix(t.String(), "tftypes."))
}
