package main

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"github.com/zclconf/go-cty/cty/msgpack"
)

// field is a field of the spec, and so an attribute of muster_cluster.
type field struct {
	typ              cty.Type
	required, secret bool
	about            string
}

var (
	words = cty.List(cty.String)
	// tree is the type of a field with fields of its own. The service checks those: given their types,
	// Terraform would drop a misspelt one in silence.
	tree = cty.DynamicPseudoType
)

// fields are by the attribute's name.
var fields = map[string]field{
	"name":               {typ: cty.String, required: true, about: "The cluster's name. Another name is another cluster."},
	"kind":               {typ: cty.String, required: true, about: "`etcd`, `consul` or `group`."},
	"size":               {typ: cty.Number, required: true, about: "Members wanted."},
	"max_size":           {typ: cty.Number, about: "Newcomers join up to this."},
	"founders":           {typ: cty.Number, about: "How many must arrive before any is answered."},
	"member_name":        {typ: cty.String, about: "The seats' names, such as `\"etcd$${index}\"`."},
	"dependencies":       {typ: words, about: "The spec's `depends_on`, a name that Terraform keeps for itself."},
	"found_after":        {typ: cty.String, about: "How long to listen for a running cluster before founding."},
	"replace_after":      {typ: cty.String, about: "How long a member must be dead to lose its seat."},
	"join_timeout":       {typ: cty.String, about: "How long a seated instance may take to start."},
	"boot_token":         {typ: cty.String, secret: true, about: "Part of user_data. Give one, so that machines need not depend on this resource."},
	"networks":           {typ: words, about: "Where instances may come from."},
	"admission":          {typ: cty.String, about: "`token`, `manual` or `aws`."},
	"aws":                {typ: tree, about: "Which instances `admission = \"aws\"` lets in."},
	"service":            {typ: cty.String, about: "`builtin`, `guard` or `none`."},
	"install":            {typ: tree, about: "Where instances get the daemon, such as `{ package = \"etcd-server\" }`."},
	"data_dir":           {typ: cty.String, about: "The daemon's data."},
	"persistent_data":    {typ: cty.Bool, about: "Whether `data_dir` outlives the instance."},
	"datacenter":         {typ: cty.String, about: "Consul's."},
	"settings":           {typ: tree, about: "The daemon's own."},
	"unchecked_settings": {typ: words, about: "Names from `settings` that go to the daemon as they are."},
	"ports":              {typ: tree, about: "Such as `{ client = 2379, peer = 2380 }`."},
	"tls":                {typ: cty.String, about: "`managed`, `provided` or `none`."},
	"certificates":       {typ: tree, secret: true, about: "The cluster's CA, and muster's client certificate for it."},
	"auth":               {typ: tree, secret: true, about: "How muster logs in to the cluster."},
	"adopt":              {typ: words, about: "Addresses of a running cluster to take over."},
	"snapshots":          {typ: tree, about: "How often to take one, and how many to keep."},
	"check":              {typ: tree, about: "How a group's members are probed."},
	"max_unavailable":    {typ: cty.Number, about: "How many of a group may have a lease at once."},
	"max_joining":        {typ: cty.Number, about: "How many of a group may be joining at once."},
	"publishes":          {typ: words, about: "Values that a group's founders make, and later members need."},
	"clients":            {typ: words, about: "The dependents that get client certificates and published values."},
	"update":             {typ: cty.String, about: "`auto` brings running members to each new spec; `manual` leaves that to `muster update`."},
	"maintenance":        {typ: tree, about: "Such as `{ compact = \"1h\", defragment = true }`."},
	"templates":          {typ: tree, about: "Such as `[{ name = \"base\", content = file(\"base.yaml.tftpl\") }]`."},
	"vars":               {typ: tree, about: "Values for the templates."},
	"bind":               {typ: tree, about: "Variables of the templates that follow from the instance's facts."},
	"secrets":            {typ: tree, secret: true, about: "Values for the templates that the API never shows. The state holds them."},
	"keys":               {typ: tree, about: "Keys to write into the cluster's own store."},
}

// specName returns the spec's name for an attribute.
func specName(attribute string) string {
	if attribute == "dependencies" {
		return "depends_on"
	}
	return attribute
}

// attribute is computed unless it is required, so that a plan may keep what an import has read.
func (f field) attribute() schema.Attribute {
	optional := !f.required
	switch {
	case f.typ.Equals(cty.String):
		return schema.StringAttribute{Required: f.required, Optional: optional, Computed: optional, Sensitive: f.secret, Description: f.about}
	case f.typ.Equals(cty.Number):
		return schema.Int64Attribute{Required: f.required, Optional: optional, Computed: optional, Description: f.about}
	case f.typ.Equals(cty.Bool):
		return schema.BoolAttribute{Optional: true, Computed: true, Description: f.about}
	case f.typ.Equals(words):
		return schema.ListAttribute{ElementType: types.StringType, Optional: true, Computed: true, Description: f.about}
	default:
		return schema.DynamicAttribute{Optional: true, Computed: true, Sensitive: f.secret, Description: f.about}
	}
}

var clusterSchema, clusterType = func() (schema.Schema, cty.Type) {
	attributes := map[string]schema.Attribute{
		"deletion_protection": schema.BoolAttribute{
			Optional: true, Computed: true,
			Description: "True by default: a plan that deletes the cluster fails, and no `muster_member` is removed below `size`.",
		},
		"revision": schema.Int64Attribute{Computed: true, Description: "Counts the applies that changed the spec."},
	}
	typeOf := map[string]cty.Type{"deletion_protection": cty.Bool, "revision": cty.Number}
	for name, f := range fields {
		attributes[name], typeOf[name] = f.attribute(), f.typ
	}
	return schema.Schema{Description: "A cluster's [spec](spec.md), which gives the defaults. Imported by name.", Attributes: attributes}, cty.Object(typeOf)
}()

func (clusterResource) Schema(_ context.Context, _ resource.SchemaRequest, response *resource.SchemaResponse) {
	response.Schema = clusterSchema
}

// clusterValues are the attributes of a muster_cluster. They are cty's values, which convert to and from JSON of any shape.
type clusterValues map[string]cty.Value

// must is for conversions between two forms of one schema, which Terraform has already checked the value against.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// valuesOf returns nil where there is no resource.
func valuesOf(ctx context.Context, raw tftypes.Value) clusterValues {
	if raw.IsNull() {
		return nil
	}
	wire := must(tfprotov6.NewDynamicValue(clusterSchema.Type().TerraformType(ctx), raw))
	return must(msgpack.Unmarshal(wire.MsgPack, clusterType)).AsValueMap()
}

func (v clusterValues) raw(ctx context.Context) tftypes.Value {
	wire := tfprotov6.DynamicValue{MsgPack: must(msgpack.Marshal(cty.ObjectVal(v), clusterType))}
	return must(wire.Unmarshal(clusterSchema.Type().TerraformType(ctx)))
}

func (v clusterValues) name() string { return v["name"].AsString() }

func (v clusterValues) protected() bool { return !v["deletion_protection"].RawEquals(cty.False) }

// with returns a copy in which one attribute is another.
func (v clusterValues) with(name string, value cty.Value) clusterValues {
	next := maps.Clone(v)
	next[name] = value
	return next
}

// spec returns the spec as JSON, or nil while any of it is unknown.
func (v clusterValues) spec() []byte {
	given := map[string]cty.Value{}
	for name := range fields {
		if !v[name].IsNull() {
			given[specName(name)] = v[name]
		}
	}
	if !cty.ObjectVal(given).IsWhollyKnown() {
		return nil
	}
	// To Terraform a null is something that was not set, as when a setting comes from an optional variable.
	if settings := v["settings"]; !settings.IsNull() && (settings.Type().IsObjectType() || settings.Type().IsMapType()) {
		set := settings.AsValueMap()
		maps.DeleteFunc(set, func(_ string, value cty.Value) bool { return value.IsNull() })
		given["settings"] = cty.ObjectVal(set)
	}
	return must(json.Marshal(ctyjson.SimpleJSONValue{Value: cty.ObjectVal(given)}))
}

// read takes a field's value from a spec that the service has sent.
func (f field) read(text json.RawMessage) (cty.Value, error) {
	if text == nil {
		return cty.NullVal(f.typ), nil
	}
	if f.typ.Equals(tree) {
		var value ctyjson.SimpleJSONValue
		err := json.Unmarshal(text, &value)
		return value.Value, err
	}
	return ctyjson.Unmarshal(text, f.typ)
}
