package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
)

func snapshotCommand() *cobra.Command {
	var params api.TakeSnapshotParams
	take := clientCommand("take NAME", "Take a snapshot now, into the service's folder", func(s *session, args []string) error {
		s.allowTransfer()
		taken, err := api.Decode[api.Snapshot](s.TakeSnapshot(s.ctx, args[0], &params))
		if err != nil {
			return err
		}
		return printResult(s, taken, taken.ID+"\n")
	})
	take.Flags().StringVar(&params.Member, "member", "", "the member to take it from; without quorum, the survivor")

	list := clientCommand("list NAME", "List a cluster's snapshots, the oldest first", func(s *session, args []string) error {
		list, err := api.Decode[api.SnapshotList](s.ListSnapshots(s.ctx, args[0]))
		if err != nil {
			return err
		}
		var rows [][]string
		for _, one := range list.Snapshots {
			rows = append(rows, []string{one.ID, age(one.Time), strconv.FormatInt(one.Size, 10), map[bool]string{true: "yes"}[one.InBucket]})
		}
		s.warn(list.Warnings)
		return printResult(s, list, table("SNAPSHOT AGE BYTES BUCKET", rows))
	})

	download := clientCommand("download NAME SNAPSHOT FILE", "Copy a snapshot to a local file", func(s *session, args []string) error {
		if err := s.download(args[0], args[1], args[2]); err != nil {
			return err
		}
		return printResult(s, map[string]string{"file": args[2]}, "")
	})

	return group("snapshot", "Take, list and download snapshots of etcd and Consul", take, list, download)
}

// allowTransfer lifts the timeout for requests that last as long as a snapshot takes to move.
func (s *session) allowTransfer() {
	if client, is := s.Client.Client.(*http.Client); is {
		client.Timeout = 0
	}
}

// download gives the file its name only once it is whole.
func (s *session) download(name, id, path string) error {
	s.allowTransfer()
	response, err := s.GetSnapshot(s.ctx, name, id)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		_, err = api.Read(response, err)
		return err
	}
	defer response.Body.Close()
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, response.Body)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return fmt.Errorf("downloading %s: %w", id, err)
	}
	return os.Rename(draft.Name(), path)
}
