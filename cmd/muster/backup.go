package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/backup"
	"github.com/muster-boot/muster/internal/durable"
	"github.com/muster-boot/muster/server"
)

const storeUsage = "keep the store in etcd://HOST:PORT,HOST:PORT/PREFIX or consul://HOST:PORT/PREFIX, not in the data folder"

func backupCommand() *cobra.Command {
	command := clientCommand("backup FILE", "Save the running service's own store", func(s *session, args []string) error {
		if args[0] == "-" && isatty.IsTerminal(os.Stdout.Fd()) {
			return usageError{errors.New("a backup is not text; name a file, or use a pipe")}
		}
		file, err := api.Read(s.GetBackup(s.ctx))
		if err != nil {
			return err
		}
		b, err := backup.Decode(file)
		if err != nil {
			return fmt.Errorf("the service's answer was not saved: %w", err)
		}
		if args[0] == "-" {
			_, err = s.out.Write(file)
			return err
		}
		// The file is replaced by a rename, which would put it in the place of a device.
		if info, err := os.Stat(args[0]); err == nil && !info.Mode().IsRegular() {
			return usageError{fmt.Errorf("%s is not a plain file; name one, or - for standard output", args[0])}
		}
		if err := durable.WriteFile(args[0], file); err != nil {
			return err
		}
		saved := struct {
			File    string    `json:"file"`
			Records int       `json:"records"`
			Taken   time.Time `json:"taken"`
		}{args[0], len(b.Records), b.Taken}
		return printResult(s, saved, fmt.Sprintf("%s holds %d records; restoring it needs the store's key, which is not in it\n", saved.File, saved.Records))
	})
	command.Long = command.Short + ", still encrypted. FILE may be - for standard output."
	return command
}

func restoreBackupCommand() *cobra.Command {
	var config server.Config
	command := &cobra.Command{
		Use:   "restore-backup FILE",
		Short: "Put a backup of the service into an empty store of any kind",
		Long: "Put a backup of the service into an empty store of any kind, and read it back. FILE may be - for standard input,\nor the service's --bucket, for the newest backup there.\n\n" +
			"No server may be using that store. The key is MUSTER_KEY, --key-file, or the file store-key in the data folder.",
		Args: arguments,
	}
	command.Flags().StringVar(&config.DataDir, "data-dir", defaultDataDir(), "the folder of the store")
	command.Flags().StringVar(&config.Store, "store", "", storeUsage)
	command.Flags().StringVar(&config.KeyFile, "key-file", "", "the file that holds the key of the store that was backed up")
	fromEnvironment(command)
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		var file []byte
		config.Key = strings.TrimSpace(os.Getenv("MUSTER_KEY"))
		switch {
		case args[0] == "-":
			file, err = io.ReadAll(command.InOrStdin())
		case strings.HasPrefix(args[0], "s3://"):
			file, err = server.NewestBackup(command.Context(), config, args[0])
		default:
			file, err = os.ReadFile(args[0])
		}
		if err != nil {
			return err
		}
		taken, err := server.RestoreBackup(command.Context(), config, file)
		if err == nil {
			_, err = fmt.Fprintf(command.OutOrStdout(), "The backup of %s is restored, and was read back. Start muster on this store with the same key and --url.\n", taken.Format(time.RFC3339))
		}
		return err
	}
	return command
}
