package budget

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestEachLimitIsNamedAndEndsAllWork(t *testing.T) {
	for want, exceed := range map[string]func(*Budget) error{
		"30000000 steps": func(b *Budget) error { return b.Spend(maxSteps + 1) },
		"96 MiB":         func(b *Budget) error { return b.Borrow(0, maxBytes+1) },
	} {
		b := Offline.Start()
		testenv.Contains(t, fmt.Sprint(exceed(b)), want)
		testenv.Contains(t, fmt.Sprint(b.Spend(0)), want)
		testenv.Contains(t, fmt.Sprint(b.Hold(0)), want)
	}
}

func TestBorrowedBytesComeBack(t *testing.T) {
	b := Offline.Start()
	for range 3 {
		testenv.Must(t, b.Borrow(1, maxBytes))
	}
}

func TestOnlyLargeWorkRunsOutOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := Preview.Start()
		time.Sleep(Preview.Time + 1)
		testenv.Must(t, b.Spend(clockEvery))
		testenv.Contains(t, fmt.Sprint(b.Spend(1)), "the limit of 3s")

		b = Preview.Start()
		time.Sleep(2 * time.Second)
		testenv.Contains(t, fmt.Sprint(b.Borrow(20_000_000, 0)), "the limit of 3s")
	})
}

func TestLongWorkRestsOnlyBesideOtherWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		long, began := Apply.Start(), time.Now()
		for range 10 {
			testenv.Must(t, long.Spend(clockEvery))
		}
		testenv.Must(t, Boot.Start().Spend(clockEvery))
		testenv.Equal(t, "the rest of long work alone, and of small work", time.Since(began), 0)
		testenv.Must(t, long.Spend(clockEvery))
		testenv.Equal(t, "the rest beside other work", time.Since(began), rest)
	})
}

func countNodes(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += countNodes(child)
	}
	return count
}

func FuzzYAMLMarksBoundTheTree(f *testing.F) {
	for _, seed := range []string{"{a,b,c,d,e,f}", "- - - - a", "?\n?\n?\n?\n", "[a: ,b: ,c: ]", `["a":b,"a":b,?a,?b]`, "-\u0085-\u0085-\u0085-\u0085-", "a:\n b:\n  c:\n   d:", "[?,?,?,?,?]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var document yaml.Node
		// Callers give it no UTF-16, in which marks are not single bytes.
		if len(text) > 0 && text[0] >= 0xFE || yaml.Unmarshal([]byte(text), &document) != nil {
			return
		}
		if nodes, marks := countNodes(&document), YAMLMarks(text); nodes > 2*marks+2 {
			t.Errorf("%q has %d nodes and %d marks", text, nodes, marks)
		}
	})
}
