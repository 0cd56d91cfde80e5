package hcltemplate

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/template/budget"
)

func largeVars() map[string]cty.Value {
	vars := clusterVars(10_000)
	vars["blob"] = cty.StringVal(strings.Repeat(strings.Repeat("a", 63)+"\n", 1<<14))
	return vars
}

func TestLargeHonestTemplatesRender(t *testing.T) {
	vars := largeVars()
	for name, src := range map[string]string{
		"literal":   strings.Repeat("short line\n", 100_000) + "${name}",
		"sequences": strings.Repeat("a line that has a ${name} in it\n", 20_000),
		"indent":    "${indent(6, blob)}",
		"base64":    "${base64encode(blob)}${base64gzip(blob)}",
		"encode":    "${yamlencode({content = blob})}${jsonencode(blob)}",
		"loop":      "%{ for p in muster.peers }${p.name} ${p.address} ${p.index}\n%{ endfor }",
		"commas":    "%{ for i, p in muster.peers }${element(muster.peers, i + 1).name}%{ if i < length(muster.peers) - 1 },%{ endif }%{ endfor }",
		"join":      `${join(",", [for p in muster.peers : format("%s=http://%s:%d", p.name, p.address, 2380) if p.name != name])}`,
		"splat":     `${join(",", formatlist("%s:2379", sort(distinct(muster.peers[*].address))))}`,
		"choice":    `${join(",", n > 1 ? [for p in muster.peers : p.address] : [])}`,
		"set":       "%{ for a in toset(muster.peers[*].address) }${a}\n%{ endfor }",
		"json":      "${jsonencode(muster.peers)}",
		"yaml":      "${yamlencode({for p in muster.peers : p.name => p.address})}",
		"regex":     `%{ for p in muster.peers }${replace(p.address, "/\\./", "-")}%{ endfor }`,
	} {
		t.Run(name, func(t *testing.T) {
			r := &run{budget: budget.Offline.Start(), vars: vars}
			if err := mustParse(t, src).execute(r); err != nil || r.out.Len() < 80_000 {
				t.Errorf("got %d bytes, %v", r.out.Len(), err)
			}
			t.Logf("%.0f steps", r.spent)
		})
	}
}

// repeated evaluates an expression a million times.
func repeated(expr string) string {
	return "%{ for i in range(1000) }%{ for j in range(1000) }%{ if can(" + expr + ") }%{ endif }%{ endfor }%{ endfor }"
}

// compounded applies step to x, then to its result, 60 times.
func compounded(start, step, use string) string {
	return "%{ for x in [" + start + "] }" + strings.Repeat("%{ for x in ["+step+"] }", 60) + use + strings.Repeat("%{ endfor }", 61)
}

func aliasBomb() string {
	bomb := `a0: &a0 [x, x]\n`
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf(`a%d: &a%[1]d [*a%d, *a%[2]d]\n`, i, i-1)
	}
	return bomb
}

func TestUnboundedTemplatesAreRefused(t *testing.T) {
	vars := largeVars()
	const wide = `flatten([for i in range(20) : range(1000)])`
	for name, c := range map[string]struct{ src, limit string }{
		"directives":    {strings.Repeat("%{ for i in range(1000) }", 4) + strings.Repeat("%{ endfor }", 4), stepLimit},
		"peers squared": {"${[for a in muster.peers : [for b in muster.peers : 1]]}", stepLimit},
		"inside try":    {"${try([for a in muster.peers : [for b in muster.peers : {}.x]], 1)}", stepLimit},
		"inside splat":  {"${[[1]][*][length([for a in muster.peers : muster.peers[*].name])]}", stepLimit},
		"output":        {"%{ for p in muster.peers }" + strings.Repeat("x", 1000) + "%{ endfor }", outputLimit},
		"doubled text":  {compounded(`"é"`, `"${x}${x}"`, ""), stepLimit},
		"shared json":   {compounded("1", "[x, x]", "${jsonencode(x)}"), stepLimit},
		"shared equal":  {compounded("1", "[x, x]", "${x == x}"), stepLimit},
		"shared choice": {compounded("1", "{a = x, b = x}", "${true ? x : x}"), stepLimit},
		"nested sets":   {compounded("1", "toset([x, x])", ""), stepLimit},
		"squaring":      {compounded("10", "x * x", "${x}"), numberLimit},
		"setproduct":    {"${setproduct(range(1000), range(1000), range(1000))}", stepLimit},
		"width":         {`${format("%999999999s", "")}`, stepLimit},
		"precision":     {`${formatlist("%.99999f", range(1000))}`, stepLimit},
		"reused value":  {`${format("` + strings.Repeat("%[1]s", 1000) + `", blob)}`, stepLimit},
		"indent":        {"${indent(100000, blob)}", stepLimit},
		"replace":       {`${replace(blob, "", blob)}`, stepLimit},
		"join":          {`${join(blob, range(1000))}`, stepLimit},
		"split":         {`${[for i in range(9) : split("", blob)]}`, stepLimit},
		"regex program": {`${regex("(a?){900}b", blob)}`, stepLimit},
		"regex rescan":  {`${replace(blob, "/(?s).*b|a/", "")}`, stepLimit},
		"unify":         {`${tolist(concat(["a"], ` + wide + `))}`, stepLimit},
		"equal hashes":  {`${toset([for p in muster.peers : 1e15 + p.index])}`, stepLimit},
		"exponent":      {"${1e999999999}", numberLimit},
		"text exponent": {`${"1e999999999" + 1}`, numberLimit},
		"index":         {`${[1]["1e999999999"]}`, numberLimit},
		"verb":          {`${format("%d", "1e99999999")}`, numberLimit},
		"json exponent": {`${jsondecode("1e99999999")}`, numberLimit},
		"json digits":   {`${jsondecode(replace(replace(blob, "\n", ""), "a", "1"))}`, stepLimit},
		"json depth":    {`${jsondecode("` + strings.Repeat("[", 5000) + `")}`, depthLimit},
		"yaml aliases":  {`${yamldecode("` + aliasBomb() + `")}`, stepLimit},
		"yaml cycle":    {`${yamldecode("&a [*a]")}`, depthLimit},
		"deep ifs":      {strings.Repeat("%{ if true }", 100_000), depthLimit},
		"deep brackets": {"${" + strings.Repeat("(", 1<<20), "is not closed within"},
		"many tokens":   {strings.Repeat("${n}", 1<<19), "tokens"},
		"fractions":     {repeated(`"a${1e-300 / 3}"`), stepLimit},
		"printing":      {repeated(`jsonencode([1, 2, 3])`), stepLimit},
		"arithmetic":    {repeated(`i * j % 7 == j`), stepLimit},
		"failing range": {repeated(`range(2000)`), stepLimit},
		"failing call":  {repeated(`log(-1, 2)`), stepLimit},
		"gzip":          {repeated(`base64gzip("")`), stepLimit},
		"patterns":      {repeated(`regexall("[a-z]{1,${j}}", "a")`), stepLimit},
		"yaml calls":    {repeated(`yamldecode(yamlencode({a = "b"}))`), stepLimit},
		"set calls":     {repeated(`setproduct(toset(range(20)), range(20))`), stepLimit},
		"networks":      {repeated(`cidrsubnet("10.0.0.0/8", 16, j)`), stepLimit},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := render(c.src, vars)
			runtime.ReadMemStats(&after)
			wantError(t, c.src, err, 1, c.limit)
			// Bytes allocated, garbage included, count the work that steps might have missed.
			allocated := (after.TotalAlloc - before.TotalAlloc) >> 20
			if t.Logf("%d MiB", allocated); allocated > 600 {
				t.Errorf("allocated %d MiB before refusing", allocated)
			}
		})
	}
}
