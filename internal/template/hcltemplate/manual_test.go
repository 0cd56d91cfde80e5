package hcltemplate

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualListsEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/templates.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range functions {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/templates.md lacks %s", name)
		}
	}
}
