package main

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/spec"
)

func keysCommand() *cobra.Command {
	diff := clientCommand("diff NAME", "Show how the cluster's keys differ from the spec; exits with 1 if a sync would change any", func(s *session, args []string) error {
		drift, err := api.Decode[api.KeyDrift](s.DiffKeys(s.ctx, args[0]))
		if err == nil {
			err = printResult(s, drift, driftText(drift))
		}
		if err == nil && slices.ContainsFunc(drift.Changes, func(c api.KeyChange) bool { return c.Action != api.KeyActionExtra }) {
			err = fmt.Errorf("the keys have drifted; `muster keys sync %s` mends them", args[0])
		}
		return err
	})
	sync := clientCommand("sync NAME", "Make the cluster's keys what the spec declares", func(s *session, args []string) error {
		drift, err := api.Decode[api.KeyDrift](s.SyncKeys(s.ctx, args[0]))
		if err != nil {
			return err
		}
		return printResult(s, drift, driftText(drift))
	})
	importKeys := clientCommand("import NAME PREFIX", "Print the spec's block for a live prefix", func(s *session, args []string) error {
		block, err := api.Decode[spec.KeyBlock](s.ImportKeys(s.ctx, args[0], &api.ImportKeysParams{Prefix: args[1]}))
		if err != nil {
			return err
		}
		return printResult(s, block, blockText(block))
	})
	return group("keys", "Compare, mend and import declared keys", diff, sync, importKeys)
}

func driftText(drift api.KeyDrift) string {
	var text strings.Builder
	for _, c := range drift.Changes {
		switch c.Action {
		case api.KeyActionCreate:
			fmt.Fprintf(&text, "+ %q = %.80q\n", c.Key, c.Declared)
		case api.KeyActionUpdate:
			fmt.Fprintf(&text, "~ %q = %.80q, was %.80q\n", c.Key, c.Declared, c.Live)
		case api.KeyActionDelete:
			fmt.Fprintf(&text, "- %q\n", c.Key)
		default:
			fmt.Fprintf(&text, "? %q is not declared, and stays without `prune`\n", c.Key)
		}
	}
	return cmp.Or(text.String(), "The keys are as declared.\n")
}

// blockText quotes everything, so that each value reads back as the very bytes. Go's escapes for UTF-8 text are YAML's too.
func blockText(block spec.KeyBlock) string {
	var text strings.Builder
	fmt.Fprintf(&text, "keys:\n  - prefix: %q\n    adopt: true\n    values:\n", block.Prefix)
	for _, name := range slices.Sorted(maps.Keys(block.Values)) {
		if value := string(block.Values[name]); utf8.ValidString(value) {
			fmt.Fprintf(&text, "      %q: %q\n", name, value)
		} else {
			fmt.Fprintf(&text, "      %q: {base64: %q}\n", name, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
	return text.String()
}
