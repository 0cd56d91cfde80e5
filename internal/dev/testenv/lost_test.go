package testenv

import "testing"

func TestLost(t *testing.T) {
	const then = `{"a":[1,{"b":"x"}]}`
	for now, want := range map[string]string{
		`{"new":1,"a":[1,{"b":"x","c":2},3]}`: "",
		`{"a":[1,{"b":"y"}]}`:                 "$.a[1].b",
		`{"a":[1,{"renamed":"x"}]}`:           "$.a[1].b",
		`{"a":[1]}`:                           "$.a[1]",
		`text`:                                "$",
	} {
		if got := Lost(then, now); got != want {
			t.Errorf("%s: lost %q, want %q", now, got, want)
		}
	}
}
