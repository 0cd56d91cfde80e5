package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

const clearScreen = "\x1b[H\x1b[2J"

// checkInTimes change every few seconds, and are no news.
var checkInTimes = regexp.MustCompile(`"last_checkin":"[^"]*",?`)

func statusCommand() *cobra.Command {
	var watch bool
	command := clientCommand("status [NAME]", "Show the clusters, or one cluster's seats and who waits for what", func(s *session, args []string) error {
		if len(args) == 0 {
			return show(s, watch, listText, func() (api.ClusterList, error) { return decode[api.ClusterList](s.ListClusters(s.ctx)) })
		}
		return show(s, watch, clusterText, func() (api.Cluster, error) { return s.cluster(args[0]) })
	})
	command.Flags().BoolVarP(&watch, "watch", "w", false, "show it again whenever it changes; with -o json, one object a line")
	return command
}

func show[T any](s *session, watch bool, text func(T) string, read func() (T, error)) error {
	value, err := read()
	if err != nil {
		return err
	}
	if !watch {
		return printResult(s, value, text(value))
	}
	var shown []byte
	for err == nil {
		line, _ := json.Marshal(value) // it has just been read from JSON
		state := checkInTimes.ReplaceAll(durations.ReplaceAll(line, nil), nil)
		switch {
		case !s.json && isatty.IsTerminal(os.Stdout.Fd()):
			_, err = fmt.Fprint(s.out, clearScreen, text(value))
		case bytes.Equal(state, shown):
		case s.json:
			_, err = fmt.Fprintf(s.out, "%s\n", line)
		default:
			_, err = fmt.Fprintf(s.out, "--- %s\n%s", time.Now().Format(time.TimeOnly), text(value))
		}
		if shown = state; err == nil {
			err = s.pause(pollEvery)
		}
		if err == nil {
			err = s.persist(forever, func(int) (err error) {
				value, err = read()
				return err
			})
		}
	}
	return untilInterrupted(err)
}
