package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func tokenCommand() *cobra.Command {
	var (
		role     *choice
		clusters []string
		create   *cobra.Command
	)
	create = clientCommand("create TOKEN", "Make an API token, and print its secret, once", func(s *session, args []string) error {
		if create.Flags().Changed("cluster") && len(clusters) == 0 {
			return usageError{errors.New("--cluster is empty; leave it out for a token that reaches every cluster")}
		}
		token, err := api.Decode[api.Token](s.CreateToken(s.ctx, api.TokenRequest{Name: args[0], Role: api.TokenRole(role.value), Clusters: clusters}))
		if err != nil {
			return err
		}
		return printResult(s, token, token.Token+"\n")
	})
	role = choiceFlag(create, "role", "", "what the token may do", "read-only", "admin")
	create.Flags().StringSliceVar(&clusters, "cluster", nil, "limit the token to these clusters")

	list := clientCommand("list", "List the API tokens", func(s *session, _ []string) error {
		tokens, err := api.Decode[api.TokenList](s.ListTokens(s.ctx))
		if err != nil {
			return err
		}
		var rows [][]string
		for _, t := range tokens.Tokens {
			rows = append(rows, []string{t.Name, string(t.Role), cmp.Or(strings.Join(t.Clusters, ","), "(all)"), t.Created.Local().Format(time.DateTime)})
		}
		return printResult(s, tokens, cmp.Or(table("NAME ROLE CLUSTERS CREATED", rows), "There is no token but the server's own admin token.\n"))
	})

	revoke := clientCommand("revoke TOKEN", "End an API token, by its name", func(s *session, args []string) error {
		if _, err := api.Read(s.RevokeToken(s.ctx, args[0])); err != nil {
			return err
		}
		return printResult(s, map[string]string{"revoked": args[0]}, fmt.Sprintf("the token %s is revoked\n", args[0]))
	})
	return group("token", "Create, list and revoke API tokens", create, list, revoke)
}
