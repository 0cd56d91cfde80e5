package main

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// gateFiles hold the gate. Every `case` in them is a mutant, so no condition can be added without one.
var gateFiles = []string{"internal/roster/gate.go", "internal/roster/tally.go", "internal/roster/split.go", "internal/roster/signs.go"}

// others break rules that lie outside the gate. In after, MUTANT is true while that mutant runs.
var others = []struct{ name, what, file, before, after string }{
	{
		"new-after-quorum", "a late founder hears `new` after quorum was seen", "internal/roster/ask.go",
		"r.stage() != forming", "(r.stage() != forming && !MUTANT)",
	},
	{
		"no-intent", "the intent is not committed before the call", "internal/roster/intent.go",
		"name}\n\tr.dirty[headKey] = true", "name}\n\tif !MUTANT {\nr.dirty[headKey] = true\n}",
	},
	{
		"two-joins", "a newcomer is added while another is joining", "internal/roster/decide.go",
		"if s := r.learner(); s != nil {\n\t\tr.blocker = fmt.Sprintf(\"members join one at a time, and %s is joining", "if s := r.learner(); s != nil && !MUTANT {\n\t\tr.blocker = fmt.Sprintf(\"members join one at a time, and %s is joining",
	},
	{
		"revived-loses-seat", "a member that revives still loses its seat", "internal/roster/reconcile.go",
		":= s.awaitsReplacement() &&", ":= (MUTANT || s.awaitsReplacement()) &&",
	},
	{
		"timeout-forgotten", "a call that timed out is forgotten", "internal/roster/intent.go",
		"r.notePending(in)", "if !MUTANT {\nr.notePending(in)\n}",
	},
	{
		"no-fence", "a deposed leader gives answers that need no commit", "internal/steward/hold.go",
		"if err == nil && (no == nil", "if !MUTANT && err == nil && (no == nil",
	},
	{
		"read-back-no-wait", "a spec that is read back says that founding need not wait", "internal/roster/apply.go",
		"if r.head.TokenGiven ||", "if MUTANT || r.head.TokenGiven ||",
	},
	{
		"suspension-counts", "time for which muster was suspended counts as listening", "internal/roster/uptime.go",
		"gap <= longestRest", "(gap <= longestRest || MUTANT && !u.last.IsZero())",
	},
	{
		"unknown-token-ignored", "founding does not wait for check-ins with an unknown boot token", "internal/roster/unknowntoken.go",
		"return r.head.UnknownTokens &&", "return !MUTANT && r.head.UnknownTokens &&",
	},
	{
		"second-name", "a cluster is adopted under a second name", "internal/roster/identity.go",
		"if r.world.Owner == nil ||", "if MUTANT || r.world.Owner == nil ||",
	},
	{
		"adopt-again", "an `adopt` that was used adopts again after a reset", "internal/roster/adopt.go",
		"return slices.Contains(r.head.AdoptUsed, e)", "return !MUTANT && slices.Contains(r.head.AdoptUsed, e)",
	},
	{
		"progress-ignored", "a learner is given up while its data grows", "internal/roster/observe.go",
		"&& kib > w.storedKiB", "&& kib > w.storedKiB && !MUTANT",
	},
	{
		"order-without-lease", "an order that stops a member goes out before its lease", "internal/roster/order.go",
		"return notYet(\"it has no lease yet\")", "if MUTANT {\nreturn nil\n}\nreturn notYet(\"it has no lease yet\")",
	},
	{
		"no-revert", "a member that an update has broken is not put back", "internal/roster/order.go",
		"case o.Kind == Update && cause != \"\":", "case o.Kind == Update && cause != \"\" && !MUTANT:",
	},
	{
		"recover-oldest", "a recovery takes the older of two copies", "internal/roster/recover.go",
		"newest.Order.Copy.Position[:]) > 0", "newest.Order.Copy.Position[:]) > 0 != MUTANT",
	},
	{
		"recover-unseen", "a recovery begins while members that muster cannot reach check in", "internal/roster/recover.go",
		"recovering, r.seesAllThatRun(mark, now)", "recovering, MUTANT || r.seesAllThatRun(mark, now)",
	},
	{
		"survivor-not-held", "a survivor starts again after its copy was taken", "internal/roster/instruct.go",
		"defragment, o.Kind == Salvage", "defragment, o.Kind == Salvage && !MUTANT",
	},
	{
		"unknown-is-former", "a Consul server that the store does not know is removed", "internal/roster/membership_self.go",
		"return r.formers.byMemberID[l.ID] != nil", "return MUTANT || r.formers.byMemberID[l.ID] != nil",
	},
}

type mutant struct{ name, what string }

// mutate returns every mutant, and the files that hold them all, by their path below root.
func mutate(root string) (mutants []mutant, files map[string][]byte, err error) {
	files = map[string][]byte{}
	read := func(name string) ([]byte, error) {
		if files[name] != nil {
			return files[name], nil
		}
		folder := path.Dir(name)
		files[folder+"/mutant.go"] = fmt.Appendf(nil, "package %s\nimport \"os\"\nvar mutant = os.Getenv(%q)\n", path.Base(folder), variable)
		return os.ReadFile(filepath.Join(root, name))
	}
	for _, name := range gateFiles {
		text, err := read(name)
		if err != nil {
			return nil, nil, err
		}
		found, altered, err := mutateCases(name, text)
		if err != nil {
			return nil, nil, err
		}
		mutants, files[name] = append(mutants, found...), altered
	}
	for _, m := range others {
		text, err := read(m.file)
		if err != nil {
			return nil, nil, err
		}
		if bytes.Count(text, []byte(m.before)) != 1 {
			return nil, nil, fmt.Errorf("mutant %s is out of date: %s must hold %q once", m.name, m.file, m.before)
		}
		after := strings.ReplaceAll(m.after, "MUTANT", fmt.Sprintf("(mutant == %q)", m.name))
		mutants, files[m.file] = append(mutants, mutant{m.name, m.what}), bytes.Replace(text, []byte(m.before), []byte(after), 1)
	}
	return mutants, files, nil
}

// mutateCases gives each case a mutant under which it never matches. That is named for its function and its place there.
func mutateCases(name string, text []byte) (mutants []mutant, altered []byte, err error) {
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, nil, err
	}
	copied := 0
	for _, declaration := range file.Decls {
		function, is := declaration.(*ast.FuncDecl)
		if !is {
			continue
		}
		before := len(mutants)
		for node := range ast.Preorder(function) {
			if clause, is := node.(*ast.CaseClause); is && len(clause.List) == 1 {
				from, to := int(clause.List[0].Pos()-file.FileStart), int(clause.List[0].End()-file.FileStart)
				m := mutant{fmt.Sprintf("%s-%d", function.Name, len(mutants)-before+1), string(text[from:to])}
				altered = fmt.Appendf(altered, "%smutant != %q && (%s)", text[copied:from], m.name, m.what)
				mutants, copied = append(mutants, m), to
			}
		}
	}
	return mutants, slices.Concat(altered, text[copied:]), nil
}
