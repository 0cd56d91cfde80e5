package spec

// What a cluster takes from others, and gives to them.

import (
	"regexp"
	"slices"
)

const (
	maxDependencies = 32
	maxClients      = 100
	maxPublished    = 16
)

// publishedPattern is a name that a template can write after a dot.
var publishedPattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,62}$`)

func (v value) clusterNames(most int) []string {
	return v.words(most, func(v value) {
		if err := CheckName(v.word()); err != nil {
			v.fail("%v", err)
		}
	})
}

func (s *Spec) readPublishes(v value) {
	s.Publishes = v.words(maxPublished, func(v value) {
		if !publishedPattern.MatchString(v.word()) {
			v.fail("%q must be 1 to 63 letters, digits and _, and not begin with a digit", Shorten(v.word()))
		}
	})
}

// words reads a list of names, each once.
func (v value) words(most int, check func(value)) (list []string) {
	v.items(func(v value) {
		if check(v); !slices.Contains(list, v.word()) {
			list = append(list, v.word())
		}
		if len(list) > most {
			v.fail("at most %d may be named", most)
		}
	})
	return list
}
