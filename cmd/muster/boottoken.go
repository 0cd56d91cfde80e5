package main

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/saved"
)

func bootTokenCommand() *cobra.Command {
	var fromInput, force bool
	rotate := clientCommand("rotate NAME", "Make another boot token the current one; this changes user_data", func(s *session, args []string) error {
		var wanted api.BootTokenRequest
		if fromInput {
			text, err := io.ReadAll(io.LimitReader(os.Stdin, 1024))
			if err != nil {
				return err
			}
			wanted.BootToken = new(strings.TrimSpace(string(saved.Text(text))))
		}
		cluster, err := api.Decode[api.Cluster](s.RotateBootToken(s.ctx, args[0], wanted))
		if err != nil {
			return err
		}
		return printResult(s, cluster, bootTokenTable(cluster)+"\nReplace the instances that carry an older token, then revoke it.\n")
	})
	rotate.Flags().BoolVar(&fromInput, "stdin", false, "read the new token from standard input, instead of having one made")

	list := clientCommand("list NAME", "Show the valid boot tokens, and who carries each", func(s *session, args []string) error {
		cluster, err := s.page(args[0], 10)
		if err != nil {
			return err
		}
		return printResult(s, map[string][]api.BootToken{"boot_tokens": cluster.BootTokens}, bootTokenTable(cluster))
	})

	revoke := clientCommand("revoke NAME ID", "End an older boot token", func(s *session, args []string) error {
		if _, err := api.Read(s.RevokeBootToken(s.ctx, args[0], args[1], &api.RevokeBootTokenParams{Force: force})); err != nil {
			return err
		}
		return printResult(s, map[string]string{"revoked": args[1]}, fmt.Sprintf("boot token %s is revoked\n", args[1]))
	})
	revoke.Flags().BoolVar(&force, "force", false, "go ahead although instances carry it; they can then neither check in, renew nor rejoin")
	return group("boot-token", "Rotate, list and revoke a cluster's boot tokens", rotate, list, revoke)
}

func bootTokenTable(cluster api.Cluster) string {
	var rows [][]string
	for _, token := range cluster.BootTokens {
		carriers := strings.Join(token.Carriers[:min(len(token.Carriers), 10)], ", ")
		if more := token.CarrierCount - min(len(token.Carriers), 10); more > 0 {
			carriers += fmt.Sprintf(" and %d more", more)
		}
		rows = append(rows, []string{token.ID, strconv.FormatBool(token.Current), carriers})
	}
	return table("BOOT-TOKEN CURRENT CARRIED-BY", rows)
}
