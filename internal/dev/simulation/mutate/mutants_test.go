package main

import (
	"go/parser"
	"go/token"
	"strings"
	"testing"
)

// `make mutants` takes too long for every run of the tests, so this keeps its list in step with the rules.
func TestEveryMutantApplies(t *testing.T) {
	_, files, err := mutate("../../../..")
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if _, err := parser.ParseFile(token.NewFileSet(), name, text, 0); err != nil {
			t.Error(err)
		}
	}
}

func TestEachCaseGetsAMutant(t *testing.T) {
	mutants, altered, err := mutateCases("a.go", []byte("package a\nfunc f(a, b bool) {\nswitch {\ncase a || b:\ncase b:\ndefault:\n}\n}\n"))
	if want := "case mutant != \"f-1\" && (a || b):\ncase mutant != \"f-2\" && (b):\ndefault:"; err != nil || len(mutants) != 2 || !strings.Contains(string(altered), want) {
		t.Errorf("got %v, %v and\n%s", mutants, err, altered)
	}
}
