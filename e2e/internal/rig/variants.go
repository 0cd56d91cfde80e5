package rig

import (
	"hash/crc32"
	"testing"
)

// Variants returns the versions or programs that a test is to run on. Under -short that is one, chosen by the test's name,
// so that each of them still gets its share of the tests.
func Variants(t testing.TB, all ...string) []string {
	if !testing.Short() {
		return all
	}
	return []string{all[int(crc32.ChecksumIEEE([]byte(t.Name())))%len(all)]}
}
