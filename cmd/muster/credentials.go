package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/durable"
	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/spec"
)

func credentialsCommand() *cobra.Command {
	var (
		dir      string
		exportCA bool
		params   api.IssueCredentialsParams
	)
	command := clientCommand("credentials NAME", "Write a client certificate for a cluster, and print the settings that use it", func(s *session, args []string) error {
		folder, err := filepath.Abs(cmp.Or(dir, args[0]+"-credentials"))
		if err != nil {
			return err
		}
		if exportCA {
			return s.exportAuthority(args[0], folder)
		}
		return s.issueCredentials(args[0], folder, &params)
	})
	command.Long = command.Short + ":\n\n  eval \"$(muster credentials prod)\" && etcdctl member list   # or: consul members"
	command.Flags().StringVar(&dir, "dir", "", "the folder to write to (default NAME-credentials)")
	command.Flags().StringVar(&params.User, "user", "", "the certificate's common name, which etcd takes for the user (default root)")
	command.Flags().StringVar(&params.Lifetime, "lifetime", "", "for how long it is valid; it cannot be revoked (default 720h, and with --access 1h)")
	command.Flags().StringVar((*string)(&params.Access), "access", "", "read or write: only that access to keys, in place of full power")
	command.Flags().StringVar(&params.Prefix, "prefix", "", "with --access: only the keys that begin with this")
	command.Flags().BoolVar(&params.EnableAuth, "enable-auth", false, "with --access: turn on etcd's user auth if it is off")
	command.Flags().BoolVar(&exportCA, "export-ca", false, "write the cluster's CA and its key instead, for the day when muster's store is lost")
	command.MarkFlagsMutuallyExclusive("export-ca", "access")
	command.MarkFlagsMutuallyExclusive("export-ca", "user")
	command.MarkFlagsMutuallyExclusive("export-ca", "lifetime")
	return command
}

func writeFiles(folder string, files map[string]string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	for name, content := range files {
		if err := durable.WriteFile(filepath.Join(folder, name), []byte(content)); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) issueCredentials(name, folder string, params *api.IssueCredentialsParams) error {
	bundle, err := api.Decode[api.Credentials](s.IssueCredentials(s.ctx, name, params))
	if err != nil {
		return err
	}
	k := kind.Of(spec.Kind(bundle.Kind))
	if k == nil {
		return fmt.Errorf("kind %s is not supported by this version of muster", bundle.Kind)
	}
	settings := k.ClientEnv(strings.Join(bundle.Endpoints, ","), filepath.Join(folder, "ca.pem"), filepath.Join(folder, "client.pem"), filepath.Join(folder, "client-key.pem"), bundle.Token)
	var script strings.Builder
	byName := map[string]string{}
	for _, setting := range settings {
		if setting[1] == "" {
			// A certificate is of use before the first boot, so this is no failure. But another cluster's endpoints must not stay in force.
			s.warn([]string{fmt.Sprintf("cluster %s has no members yet, so %s is not set; run this again after `muster wait %[1]s`", name, setting[0])})
			fmt.Fprintf(&script, "unset %s\n", setting[0])
			continue
		}
		fmt.Fprintf(&script, "export %s='%s'\n", setting[0], strings.ReplaceAll(setting[1], "'", `'\''`))
		byName[setting[0]] = setting[1]
	}
	if err := writeFiles(folder, map[string]string{"ca.pem": bundle.Ca, "client.pem": bundle.Certificate, "client-key.pem": bundle.Key, "env": script.String()}); err != nil {
		return err
	}
	fmt.Fprintf(s.err, "The bundle is in %s, and is valid until %s.\n", folder, bundle.Expires.Local().Format(time.DateTime))
	return printResult(s, byName, script.String())
}

func (s *session) exportAuthority(name, folder string) error {
	authority, err := api.Decode[api.Authority](s.ExportAuthority(s.ctx, name))
	if err == nil {
		err = writeFiles(folder, map[string]string{"ca.pem": authority.Ca, "ca-key.pem": authority.CaKey})
	}
	if err != nil {
		return err
	}
	ca, key := filepath.Join(folder, "ca.pem"), filepath.Join(folder, "ca-key.pem")
	return printResult(s, map[string]string{"ca": ca, "ca_key": key},
		fmt.Sprintf("# Keep the key as a secret. These lines give the CA to a spec:\ncertificates:\n  ca: {file: %q}\n  ca_key: {file: %q}\n", ca, key))
}
