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

const (
	clearScreen = "\x1b[H\x1b[2J"
	mostSeats   = 1000
)

// checkInTimes change every few seconds, and are no news.
var checkInTimes = regexp.MustCompile(`"last_checkin":"[^"]*",?`)

func statusCommand() *cobra.Command {
	var (
		watch   bool
		page    api.GetClusterParams
		limit   int
		state   string
		command *cobra.Command
	)
	command = clientCommand("status [NAME]", "Show the clusters, or one cluster's seats and who waits for what", func(s *session, args []string) error {
		if len(args) == 0 {
			return show(s, watch, listText, func() (api.ClusterList, error) {
				return api.Decode[api.ClusterList](s.ListClusters(s.ctx, &api.ListClustersParams{Limit: s.limit(0)}))
			})
		}
		if page.Limit, page.State = s.limit(limit), api.MemberState(state); command.Flags().Changed("limit") {
			page.Limit = &limit
		}
		return show(s, watch, clusterText, func() (api.Cluster, error) { return api.Decode[api.Cluster](s.GetCluster(s.ctx, args[0], &page)) })
	})
	command.Flags().IntVar(&limit, "limit", mostSeats, "list at most this many seats and waiters; -o json lists all unless it is given")
	command.Flags().IntVar(&page.Offset, "offset", 0, "pass over this many seats")
	command.Flags().StringVar(&state, "state", "", "only the members that are healthy, joining, down, no-quorum or unknown")
	command.Flags().BoolVar(&page.Outdated, "outdated", false, "only the members that differ from the spec")
	command.Flags().StringVar(&page.Zone, "zone", "", "only the instances in this zone")
	command.Flags().StringVar(&page.Search, "search", "", "only the instances that show each of these words")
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
