package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func eventsCommand() *cobra.Command {
	var follow bool
	command := clientCommand("events [NAME]", "Show what happened to a cluster, or to the service as a whole", func(s *session, args []string) (err error) {
		var list api.EventList
		switch {
		case len(args) > 0:
			list, err = api.Decode[api.EventList](s.ListEvents(s.ctx, args[0], &api.ListEventsParams{}))
		case follow:
			err = usageError{errors.New("--follow needs a cluster's NAME")}
		default:
			list, err = api.Decode[api.EventList](s.ListServiceEvents(s.ctx))
		}
		if err != nil {
			return err
		}
		if follow {
			return untilInterrupted(s.followEvents(args[0], list))
		}
		var text strings.Builder
		for _, event := range withGap(list) {
			text.WriteString(eventLine(event))
		}
		return printResult(s, list, text.String())
	})
	command.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing events; with -o json, one object a line")
	return command
}

// withGap puts an event of its own in the place of those that are no longer kept.
func withGap(list api.EventList) []api.Event {
	if list.Missed == 0 {
		return list.Events
	}
	first := list.Events[0]
	gap := api.Event{Sequence: first.Sequence - 1, Time: first.Time, Type: "gap", Message: fmt.Sprintf("%d events are no longer kept; the server's log has them", list.Missed)}
	return append([]api.Event{gap}, list.Events...)
}

func eventLine(event api.Event) string {
	if event.Token != "" {
		event.Message += " [token " + event.Token + "]"
	}
	return fmt.Sprintf("%s  %-11s  %s\n", event.Time.Local().Format(time.DateTime), event.Type, event.Message)
}

func (s *session) followEvents(name string, list api.EventList) (err error) {
	params := api.ListEventsParams{Wait: 30}
	for err == nil {
		for _, event := range withGap(list) {
			if params.After = event.Sequence; s.json {
				err = json.NewEncoder(s.out).Encode(event)
			} else {
				_, err = fmt.Fprint(s.out, eventLine(event))
			}
			if err != nil {
				return err
			}
		}
		err = s.persist(forever, func(int) (err error) {
			list, err = api.Decode[api.EventList](s.ListEvents(s.ctx, name, &params))
			return err
		})
	}
	return err
}
