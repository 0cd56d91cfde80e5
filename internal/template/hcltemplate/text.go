package hcltemplate

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"hash"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/ianaindex"
)

func mapText(f func(string) string) builtin {
	return define(func(_ *run, args []cty.Value) (cty.Value, error) {
		return cty.StringVal(f(args[0].AsString())), nil
	}, "(string)", cty.String)
}

func testText(f func(a, b string) bool, usage string) builtin {
	return define(func(_ *run, args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(f(args[0].AsString(), args[1].AsString())), nil
	}, usage, cty.String, cty.String)
}

func digest(newHash func() hash.Hash, spell func([]byte) string) builtin {
	return mapText(func(s string) string {
		h := newHash()
		h.Write([]byte(s))
		return spell(h.Sum(nil))
	})
}

// replace differs from go-cty's in that a substring between slashes is a regular expression.
func replace(r *run, args []cty.Value) (cty.Value, error) {
	text, old, replacement := args[0].AsString(), args[1].AsString(), args[2].AsString()
	if len(old) < 2 || old[0] != '/' || old[len(old)-1] != '/' {
		r.charge(steps(strings.Count(text, old)) * (0.25 + textSteps(len(replacement))))
		return cty.StringVal(strings.ReplaceAll(text, old, replacement)), nil
	}
	p := r.pattern(old[1 : len(old)-1])
	if p == nil {
		return cty.NilVal, errUnusable
	}
	// Each $1 can repeat a whole match, and the matches together are at most the text.
	groups := steps(strings.Count(replacement, "$"))
	r.charge(p.rehearse(r, text, -1)*(groups+textSteps(len(replacement))) + groups*textSteps(len(text)))
	return cty.StringVal(p.ReplaceAllString(text, replacement)), nil
}

func base64Decode(_ *run, args []cty.Value) (cty.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil || !utf8.Valid(decoded) {
		return cty.NilVal, errUnusable
	}
	return cty.StringVal(string(decoded)), nil
}

func base64Gzip(r *run, args []cty.Value) (cty.Value, error) {
	text := args[0].AsString()
	r.charge(10_000 + 2*steps(len(text))) // a compressor's tables take a megabyte
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	// Terraform's stream has the empty block that a flush leaves.
	err = errors.Join(err, w.Flush(), w.Close())
	return cty.StringVal(toBase64(packed.Bytes())), err
}

func namedEncoding(name cty.Value) (encoding.Encoding, error) {
	found, err := ianaindex.IANA.Encoding(name.AsString())
	if err != nil || found == nil {
		return nil, errUnusable
	}
	return found, nil
}

func textEncode(_ *run, args []cty.Value) (cty.Value, error) {
	charset, err := namedEncoding(args[1])
	if err != nil {
		return cty.NilVal, err
	}
	encoded, err := charset.NewEncoder().Bytes([]byte(args[0].AsString()))
	return cty.StringVal(toBase64(encoded)), err
}

func textDecode(_ *run, args []cty.Value) (cty.Value, error) {
	charset, err := namedEncoding(args[1])
	if err != nil {
		return cty.NilVal, err
	}
	encoded, err := base64.StdEncoding.DecodeString(args[0].AsString())
	if err != nil {
		return cty.NilVal, err
	}
	// Decoders do not fail: they put U+FFFD for what they cannot read.
	decoded, err := charset.NewDecoder().Bytes(encoded)
	if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
		return cty.NilVal, errUnusable
	}
	return cty.StringVal(string(decoded)), nil
}

var namespaces = map[string]uuid.UUID{
	"dns": uuid.NameSpaceDNS, "url": uuid.NameSpaceURL, "oid": uuid.NameSpaceOID, "x500": uuid.NameSpaceX500,
}

func uuidV5(_ *run, args []cty.Value) (cty.Value, error) {
	namespace, named := namespaces[args[0].AsString()]
	var err error
	if !named {
		namespace, err = uuid.Parse(args[0].AsString())
	}
	return cty.StringVal(uuid.NewSHA1(namespace, []byte(args[1].AsString())).String()), err
}

func timeCompare(_ *run, args []cty.Value) (cty.Value, error) {
	a, errA := time.Parse(time.RFC3339, args[0].AsString())
	b, errB := time.Parse(time.RFC3339, args[1].AsString())
	return cty.NumberIntVal(int64(a.Compare(b))), errors.Join(errA, errB)
}
