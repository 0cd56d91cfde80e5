package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/server"
	"github.com/muster-boot/muster/web"
)

const (
	defaultListen     = "127.0.0.1:7480"
	publicURLVariable = "MUSTER_PUBLIC_URL"
)

func serveCommand() *cobra.Command {
	var (
		config  server.Config
		proxies []string
	)
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the service",
		Long: "Run the service.\n\n" +
			"The admin token is MUSTER_ADMIN_TOKEN, or else is made once into the file admin-token in the data folder.\n" +
			"The store's key is MUSTER_KEY or --key-file, or else is made once into the file store-key in the data folder.\n" +
			"With --store the server is one of several replicas, which must all be given the same token, key and --url.",
		Args: arguments,
	}
	flags := command.Flags()
	flags.StringVar(&config.Listen, "listen", defaultListen, "the address to listen on")
	flags.StringVar(&config.APIListen, "api-listen", "", "serve the API here, and only the boot routes on --listen")
	flags.StringVar(&config.DataDir, "data-dir", defaultDataDir(), "the folder of the store")
	flags.StringVar(&config.SnapshotDir, "snapshot-dir", "", "the folder of the clusters' snapshots; by default snapshots in the data folder")
	flags.StringVar(&config.Bucket, "bucket", "", "copy snapshots and backups to s3://BUCKET/PREFIX; add ?endpoint=URL for a server that is not AWS's")
	flags.DurationVar(&config.BackupEvery, "backup-every", time.Hour, "with --bucket: how often to back up the store")
	flags.IntVar(&config.BackupKeep, "backup-keep", 48, "with --bucket: how many backups to keep")
	flags.StringVar(&config.Store, "store", "", storeUsage)
	flags.StringVar(&config.ReplicaListen, "replica-listen", "", "with --store: the address for other replicas (default: the port after that of --listen)")
	flags.StringVar(&config.ReplicaAddress, "replica-address", "", "with --store: --replica-listen as other replicas reach it")
	flags.StringVar(&config.URL, "url", "", "the service's URL as instances reach it; it is part of user_data")
	flags.StringVar(&config.KeyFile, "key-file", "", "the file that holds the key which encrypts the store")
	flags.BoolVar(&config.TLSAuto, "tls-auto", false, "serve TLS from a CA of the service's own, which user_data pins")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "serve TLS with this certificate; it is read again when it changes")
	flags.StringVar(&config.TLSKey, "tls-key", "", "the key of --tls-cert")
	flags.StringVar(&config.TLSCA, "tls-ca", "", "the CA for user_data to pin, where instances do not trust the certificate already")
	flags.BoolVar(&config.InsecureHTTP, "insecure-http", false, "allow plain HTTP on an address that is not loopback")
	flags.StringSliceVar(&proxies, "trusted-proxies", nil, "the addresses or networks whose X-Forwarded-For counts")
	flags.IntVar(&config.MaxConnections, "max-connections", 25_000, "how many connections may be open")
	flags.StringVar(&config.CloudInitSchema, "cloud-init-schema", "", schemaUsage)
	level := choiceFlag(command, "log-level", "", "the least level that is logged", "info", "debug", "warn", "error")
	fromEnvironment(command)
	// MUSTER_URL is the clients' variable, but released set-ups give it to the server too. Of the two, the later wins.
	must(flags.SetAnnotation("url", variableAnnotation, []string{"MUSTER_URL", publicURLVariable}))
	flags.Lookup("url").Usage = strings.Replace(flags.Lookup("url").Usage, "MUSTER_URL", publicURLVariable, 1)
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		if config.TrustedProxies, err = networks(proxies); err != nil {
			return usageError{fmt.Errorf("--trusted-proxies: %w", err)}
		}
		config.AdminToken, config.Key = strings.TrimSpace(os.Getenv("MUSTER_ADMIN_TOKEN")), strings.TrimSpace(os.Getenv("MUSTER_KEY"))
		config.NextKey = strings.TrimSpace(os.Getenv("MUSTER_NEXT_KEY"))
		config.Log, config.Dashboard = newLog(level.value), web.New
		if config.URL != "" && !flags.Changed("url") && strings.TrimSpace(os.Getenv(publicURLVariable)) == "" {
			config.Log.Warn().Msg("the URL in every user_data comes from MUSTER_URL, which is also the clients' variable: " +
				"if that is meant, set " + publicURLVariable + " or --url to the same value; if not, unset MUSTER_URL")
		}
		return serve(command.Context(), config)
	}
	return command
}

func serve(ctx context.Context, config server.Config) (err error) {
	// With only a few MiB live, Go would collect many times a second under load. These pages are never touched, and count as live.
	defer runtime.KeepAlive(make([]byte, 16<<20))
	service, err := server.Open(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, service.Close()) }()
	boot, api := service.Addresses()
	defer announce(api, config.DataDir)()
	tokenFrom := filepath.Join(config.DataDir, server.AdminTokenFile)
	if config.AdminToken != "" {
		tokenFrom = "MUSTER_ADMIN_TOKEN"
	}
	config.Log.Info().Stringer("listen", boot).Stringer("api", api).Str("data_dir", config.DataDir).Str("admin_token_in", tokenFrom).Msg("serving")
	err = service.Serve(ctx)
	config.Log.Info().Msg("stopped")
	return err
}

// networks takes an address as a network of one.
func networks(words []string) (list []netip.Prefix, _ error) {
	for _, word := range words {
		word = strings.TrimSpace(word)
		if address, err := netip.ParseAddr(word); err == nil {
			word = netip.PrefixFrom(address, address.BitLen()).String()
		}
		network, err := netip.ParsePrefix(word)
		if err != nil {
			return nil, fmt.Errorf("%q is not an address, or a network such as 10.0.0.0/24", word)
		}
		list = append(list, network)
	}
	return list, nil
}

// newLog writes JSON, or readable lines on a terminal.
func newLog(level string) zerolog.Logger {
	var out io.Writer = os.Stderr
	if isatty.IsTerminal(os.Stderr.Fd()) {
		out = zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.TimeOnly}
	}
	least, err := zerolog.ParseLevel(level)
	must(err)
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	return zerolog.New(out).Level(least).With().Timestamp().Logger()
}
