package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/snapshot"
)

func restoreCommand() *cobra.Command {
	var wanted api.RestoreRequest
	command := clientCommand("restore NAME --snapshot S", "After quorum is lost, start a cluster again from a snapshot", func(s *session, args []string) (err error) {
		name := args[0]
		if wanted.Confirm == "" && isatty.IsTerminal(os.Stdin.Fd()) {
			fmt.Fprintf(s.err, "Every instance of %s will be turned away, and writes since the snapshot are lost.\nType the cluster's name to go on: ", name)
			line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no line is no confirmation
			wanted.Confirm = strings.TrimSpace(line)
		}
		if wanted.Confirm != name {
			return usageError{fmt.Errorf("a restore must be confirmed by the cluster's name: --confirm %s", name)}
		}
		if s.allowTransfer(); !snapshot.IsID(wanted.Snapshot) {
			if wanted.Snapshot, err = s.upload(name, wanted.Snapshot); err != nil {
				return err
			}
		}
		cluster, err := api.Decode[api.Cluster](s.RestoreCluster(s.ctx, name, wanted))
		if err != nil {
			return err
		}
		s.warn(cluster.Warnings)
		return printResult(s, cluster, fmt.Sprintf("%s will start from snapshot %s; replace all its instances, with the same user_data\n", name, wanted.Snapshot))
	})
	command.Flags().StringVar(&wanted.Snapshot, "snapshot", "", "a stored snapshot, or a local file to upload, which may be gzipped or a member's own db")
	command.Flags().StringVar(&wanted.Confirm, "confirm", "", "the cluster's name again; on a terminal it is asked for")
	command.Flags().BoolVar(&wanted.Force, "force", false, "go ahead although members that muster cannot reach still check in, or the snapshot is from a later version")
	must(command.MarkFlagRequired("snapshot"))
	return command
}

func (s *session) upload(name, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", usageError{fmt.Errorf("--snapshot is neither a name from `muster snapshot list %s` nor a file: %w", name, err)}
	}
	defer file.Close()
	stored, err := api.Decode[api.Snapshot](s.UploadSnapshotWithBody(s.ctx, name, "application/octet-stream", file))
	if err == nil {
		fmt.Fprintf(s.err, "%s is stored as snapshot %s.\n", path, stored.ID)
	}
	return stored.ID, err
}
