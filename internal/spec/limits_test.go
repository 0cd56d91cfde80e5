package spec

import (
	"fmt"
	"strings"
	"testing"
)

// Each field takes as many as its limit says, and no more.
func TestCountsAndLengthsAreLimited(t *testing.T) {
	list := func(before, item, after string) func(int) string {
		return func(count int) string {
			var items strings.Builder
			for n := range count {
				fmt.Fprintf(&items, item, n)
			}
			return before + items.String() + after
		}
	}
	text := func(before, letter, after string) func(int) string {
		return func(length int) string { return before + strings.Repeat(letter, length) + after }
	}
	nested := func(depth int) string {
		return "vars: " + strings.Repeat("{a: ", depth-2) + "1" + strings.Repeat("}", depth-2)
	}
	for _, c := range []struct {
		field func(int) string
		most  int
		says  string
	}{
		{list("networks: [", "10.%d.0.0/16,", "]"), 64, "at most 64"},
		{list("depends_on: [", "c%d,", "]"), 32, "at most 32"},
		{list("adopt: [", "host%d,", "]"), 32, "at most 32"},
		{list("templates: [", "{content: a%d},", "]"), 32, "at most 32"},
		{list("keys: [", "{prefix: p%d},", "]"), 64, "at most 64"},
		{list("keys: [{prefix: p, values: {", "k%d: a,", "}}]"), 10_000, "10000 keys"},
		{func(n int) string {
			return list("settings: {", "s%d: a,", "}\n")(n) + list("unchecked_settings: [", "s%d,", "]")(min(n, 100))
		}, 100, "at most 100"},
		{text("keys: [{prefix: p, values: {k: ", "a", "}}]"), 256 << 10, "256 KiB"},
		{text("keys: [{prefix: p, values: {", "k", ": a}}]"), 512 - len("p/"), "512 bytes"},
		{text("member_name: a${index", " ", "}"), 200 - len("a${index}"), "200 characters"},
		{text("vars: {a: 0.", "1", "}"), 400 - len("0."), "too large"},
		{func(n int) string { return fmt.Sprint("snapshots: {keep: ", n, "}") }, 10_000, "to 10000"},
		{nested, 65, "64 levels"},
	} {
		if _, err := Parse([]byte(cleanEtcd + c.field(c.most))); err != nil {
			t.Errorf("%.40s at its limit: %v", c.field(3), err)
		}
		if _, err := Parse([]byte(cleanEtcd + c.field(c.most+1))); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.40s past its limit: %v", c.field(3), err)
		}
	}
}

func TestLongValuesAreRefused(t *testing.T) {
	long := strings.Repeat("a", 64<<10)
	for text, says := range map[string]string{
		cleanEtcd + "settings: {cipher-suites: " + long[:4097] + "}":                          "at most 4096",
		cleanEtcd + "install: {url: http://a/" + long[:4096] + ", sha256: " + long[:64] + "}": "install.url",
		cleanEtcd + "data_dir: /" + long[:255]:                                                "data_dir",
		"name: a\nkind: consul\nsize: 1\nsettings: {node_meta: {a: " + long + "}}":            "longer than 65536",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%.80q gave %.200v", text, err)
		}
	}
}
