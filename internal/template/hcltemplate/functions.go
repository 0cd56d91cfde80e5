package hcltemplate

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/muster-boot/muster/internal/nearest"
)

var (
	anything = cty.DynamicPseudoType
	anyList  = cty.List(anything)
	toBase64 = base64.StdEncoding.EncodeToString
)

// functions are Terraform's pure functions, but for try and can. Those made with define are ones that
// go-cty lacks, has with another meaning (coalesce, index, length, lookup, replace) or has only slowly.
var functions = map[string]builtin{
	"abs":      library(stdlib.AbsoluteFunc, "(number)"),
	"ceil":     library(stdlib.CeilFunc, "(number)"),
	"floor":    library(stdlib.FloorFunc, "(number)"),
	"log":      library(stdlib.LogFunc, "(number, base)"),
	"max":      library(stdlib.MaxFunc, "(number, ...), or max(list...)"),
	"min":      library(stdlib.MinFunc, "(number, ...), or min(list...)"),
	"parseint": library(stdlib.ParseIntFunc, "(digits, base), with a base from 2 to 62").costing(parseIntCost),
	"pow":      library(stdlib.PowFunc, "(number, power)"),
	"signum":   library(stdlib.SignumFunc, "(whole number)"),
	"sum":      define(sum, "(list of numbers), with at least one", anything),

	"basename":    mapText(path.Base),
	"chomp":       library(stdlib.ChompFunc, "(string)").costing(perByte(0.5)),
	"dirname":     mapText(path.Dir),
	"endswith":    testText(strings.HasSuffix, "(string, suffix)"),
	"format":      library(stdlib.FormatFunc, "(format, value, ...), with one fitting value for each % verb").costing(formatCost(false)),
	"formatlist":  library(stdlib.FormatListFunc, "(format, list, ...), with lists of one length").costing(formatCost(true)),
	"indent":      library(stdlib.IndentFunc, "(spaces, string)").costing(indentCost),
	"join":        library(stdlib.JoinFunc, "(separator, list of strings), with no null in it").costing(joinCost),
	"lower":       mapText(strings.ToLower),
	"regex":       library(stdlib.RegexFunc, "(pattern, string), with an RE2 pattern that matches").costing(regexCost(1)),
	"regexall":    library(stdlib.RegexAllFunc, "(pattern, string), with an RE2 pattern").costing(regexCost(-1)),
	"replace":     define(replace, "(string, substring or /RE2 pattern/, replacement)", cty.String, cty.String, cty.String),
	"split":       library(stdlib.SplitFunc, "(separator, string)").costing(splitCost),
	"startswith":  testText(strings.HasPrefix, "(string, prefix)"),
	"strcontains": testText(strings.Contains, "(string, substring)"),
	"strrev":      library(stdlib.ReverseFunc, "(string)").costing(perByte(0.5)),
	"substr":      library(stdlib.SubstrFunc, "(string, offset, length)").costing(perByte(0.5)),
	"title":       library(stdlib.TitleFunc, "(string)"),
	"trim":        library(stdlib.TrimFunc, "(string, characters)").costing(trimCost),
	"trimprefix":  library(stdlib.TrimPrefixFunc, "(string, prefix)"),
	"trimspace":   mapText(strings.TrimSpace),
	"trimsuffix":  library(stdlib.TrimSuffixFunc, "(string, suffix)"),
	"upper":       mapText(strings.ToUpper),

	"alltrue":         define(allTrue, "(list of bools)", cty.List(cty.Bool)),
	"anytrue":         define(anyTrue, "(list of bools)", cty.List(cty.Bool)),
	"chunklist":       library(stdlib.ChunklistFunc, "(list, size)"),
	"coalesce":        define(coalesce, "(value, ...), all of one type, and one neither null nor empty").thenAny(anything),
	"coalescelist":    library(stdlib.CoalesceListFunc, "(list, ...), with one that is not empty"),
	"compact":         library(stdlib.CompactFunc, "(list of strings)"),
	"concat":          library(stdlib.ConcatFunc, "(list, ...)").costing(concatCost),
	"contains":        library(stdlib.ContainsFunc, "(list, value)").costing(containsCost),
	"distinct":        define(distinct, "(list)", anyList),
	"element":         define(element, "(list, index), with a list that is not empty", anything, cty.Number).picking(),
	"flatten":         library(stdlib.FlattenFunc, "(list)"),
	"index":           define(indexOf, "(list, value), with a value that is in the list", anything, anything),
	"keys":            library(stdlib.KeysFunc, "(map)"),
	"length":          define(length, "(list, map or string)", anything).picking(),
	"lookup":          define(lookup, "(map, key, default)", anything, cty.String).thenAny(anything).picking(),
	"matchkeys":       define(matchKeys, "(values, keys, wanted keys), with as many values as keys", anyList, anyList, anyList),
	"merge":           library(stdlib.MergeFunc, "(map, ...)"),
	"one":             define(one, "(list), with at most one element", anything),
	"range":           library(stdlib.RangeFunc, "(limit) or range(start, limit, step), for at most 1024 numbers").costing(rangeCost),
	"reverse":         library(stdlib.ReverseListFunc, "(list)"),
	"setintersection": library(stdlib.SetIntersectionFunc, "(set, ...)").costing(setCost),
	"setproduct":      library(stdlib.SetProductFunc, "(list, list, ...)").costing(productCost),
	"setsubtract":     library(stdlib.SetSubtractFunc, "(set, set)").costing(setCost),
	"setunion":        library(stdlib.SetUnionFunc, "(set, ...)").costing(setCost),
	"slice":           library(stdlib.SliceFunc, "(list, start, end), with both inside the list"),
	"sort":            library(stdlib.SortFunc, "(list of strings)"),
	"transpose":       define(transpose, "(map of lists of strings)", cty.Map(cty.List(cty.String))),
	"values":          library(stdlib.ValuesFunc, "(map)"),
	"zipmap":          library(stdlib.ZipmapFunc, "(keys, values), with as many values as keys"),

	"nonsensitive": conversion(anything, "(value)"),
	"sensitive":    conversion(anything, "(value)"),
	"tobool":       conversion(cty.Bool, `(bool, "true" or "false")`),
	"tolist":       conversion(anyList, "(list or set), with elements of one type"),
	"tomap":        conversion(cty.Map(anything), "(map), with values of one type"),
	"tonumber":     conversion(cty.Number, "(number, or string of a decimal number)"),
	"toset":        conversion(cty.Set(anything), "(list or set), with elements of one type"),
	"tostring":     conversion(cty.String, "(string, number or bool)"),

	"base64decode":     define(base64Decode, "(base64 of UTF-8 text)", cty.String),
	"base64encode":     mapText(func(s string) string { return toBase64([]byte(s)) }),
	"base64gzip":       define(base64Gzip, "(string)", cty.String),
	"csvdecode":        library(stdlib.CSVDecodeFunc, "(CSV), with a header and rows of one length").costing(csvCost),
	"jsondecode":       library(stdlib.JSONDecodeFunc, "(valid JSON)").costing(jsonCost),
	"jsonencode":       library(stdlib.JSONEncodeFunc, "(value)").costing(encodeCost(1)),
	"textdecodebase64": define(textDecode, "(base64, IANA name of its encoding)", cty.String, cty.String),
	"textencodebase64": define(textEncode, "(string, IANA name of an encoding that can hold it)", cty.String, cty.String),
	"urlencode":        mapText(url.QueryEscape),
	"yamldecode":       library(ctyyaml.YAMLDecodeFunc, "(one valid YAML document)").costing(yamlCost),
	"yamlencode":       library(ctyyaml.YAMLEncodeFunc, "(value)").costing(encodeCost(3)),

	"base64sha256": digest(sha256.New, toBase64),
	"base64sha512": digest(sha512.New, toBase64),
	"md5":          digest(md5.New, hex.EncodeToString),
	"sha1":         digest(sha1.New, hex.EncodeToString),
	"sha256":       digest(sha256.New, hex.EncodeToString),
	"sha512":       digest(sha512.New, hex.EncodeToString),
	"uuidv5":       define(uuidV5, `("dns", "url", "oid", "x500" or a UUID, name)`, cty.String, cty.String),

	"formatdate": library(stdlib.FormatDateFunc, "(format, RFC 3339 time)").costing(perByte(2)),
	"timeadd":    library(stdlib.TimeAddFunc, `(RFC 3339 time, duration such as "1h")`),
	"timecmp":    define(timeCompare, "(RFC 3339 time, RFC 3339 time)", cty.String, cty.String),

	"cidrhost":    define(cidrHost, "(CIDR, host number), with a number that fits", cty.String, cty.Number),
	"cidrnetmask": define(cidrNetmask, "(IPv4 CIDR)", cty.String),
	"cidrsubnet":  define(cidrSubnet, "(CIDR, new bits, network number), with bits and number that fit", cty.String, cty.Number, cty.Number),
	"cidrsubnets": define(cidrSubnets, "(CIDR, new bits, ...), with subnets that fit", cty.String).thenAny(cty.Number),
}

// whyAbsent says why there is no function of this name, and what to do instead.
func whyAbsent(name string) string {
	var reason string
	switch name {
	case "file", "filebase64", "filebase64sha256", "filebase64sha512", "fileexists", "filemd5", "fileset",
		"filesha1", "filesha256", "filesha512", "templatefile", "abspath", "pathexpand":
		reason = "a template may not look at the server's files; pass the content as a variable"
	case "timestamp", "plantimestamp":
		reason = "it reads the clock, and an instance that asks twice must get the same text; run date on the instance"
	case "uuid", "bcrypt":
		reason = "it is random, and an instance that asks twice must get the same text; pass the result as a variable"
	case "rsadecrypt":
		reason = "it needs a private key; pass the plain text as a secret"
	case "templatestring":
		reason = "a template made while rendering cannot be checked beforehand; make it a template of its own"
	case "issensitive", "ephemeralasnull", "convert", "type":
		reason = "it works on Terraform's own marks and types; remove the call"
	case "list", "map":
		reason = "Terraform has dropped it too; write [a, b] or {a = b}"
	default:
		known := append(slices.Collect(maps.Keys(functions)), "try", "can")
		return fmt.Sprintf("unknown function %q (the nearest is %q)", excerpt(name), nearest.Name(name, known))
	}
	return name + "() is not offered: " + reason
}
