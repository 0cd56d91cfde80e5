package roll

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/muster-boot/muster/internal/api"
)

// stage is how far a seat has come. Each is on disk before what it permits is done.
type stage string

const (
	pending stage = ""        // nothing was done to its member
	running stage = "running" // the step was started, and its outcome is not known
	failed  stage = "failed"  // the step failed
	waiting stage = "waiting" // the step succeeded
	overdue stage = "overdue" // the step succeeded, but the seat was not healthy in time
	done    stage = "done"
)

// Seat is one seat's part in a roll.
type Seat struct {
	// Old is its member before the step.
	Old api.ClusterMember `json:"old"`
	// Resource and ResourceID are Terraform's address of Old, and the id of the object there before the step.
	Resource   string `json:"resource,omitempty"`
	ResourceID string `json:"resource_id,omitempty"`

	Stage stage `json:"stage,omitempty"`
	// After is the last event before a reboot's step.
	After    int64 `json:"after,omitempty"`
	WentDown bool  `json:"went_down,omitempty"`
	// Successor is when the member that ended the seat's turn was seated.
	Successor time.Time `json:"successor,omitzero"`
}

// record is a roll that has not ended.
type record struct {
	Cluster   string          `json:"cluster"`
	ClusterID string          `json:"cluster_id"`
	Formation int             `json:"formation"`
	Reason    api.LeaseReason `json:"reason"`
	Holder    string          `json:"holder"`
	Began     time.Time       `json:"began"`
	Seats     []*Seat         `json:"seats"`
}

// touched reports whether there is anything to resume.
func (r *record) touched() bool {
	return slices.ContainsFunc(r.Seats, func(s *Seat) bool { return s.Stage != pending })
}

// describes tells this cluster from a later one of the same name.
func (r *record) describes(cluster api.Cluster) bool {
	if r.Formation != cluster.Formation || r.ClusterID != cluster.ClusterID {
		return false
	}
	// A group has no ID, so it goes by its members. With one seat, the step itself may have changed them all.
	return r.ClusterID != "" || (len(r.Seats) == 1 && r.Seats[0].Stage != done) || slices.ContainsFunc(r.Seats, func(s *Seat) bool {
		now, found := memberAt(cluster, s.Old.Index)
		return found && (now.Since.Equal(s.Old.Since) || now.Since.Equal(s.Successor))
	})
}

// journal keeps a record on disk. bbolt makes each write whole, and its lock keeps a second roll out until this process ends.
type journal struct{ db *bbolt.DB }

var journalKey = []byte("roll")

func openJournal(path string) (journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return journal{}, fmt.Errorf("the roll's journal: %w; choose another place with --journal", err)
	}
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Millisecond})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return journal{}, fmt.Errorf("another roll is running with the journal %s", path)
	case err != nil:
		return journal{}, fmt.Errorf("the roll's journal %s: %w", path, err)
	}
	return journal{db}, nil
}

// read returns nil where no roll is under way.
func (j journal) read() (r *record, err error) {
	err = j.db.View(func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket(journalKey); bucket != nil {
			return json.Unmarshal(bucket.Get(journalKey), &r)
		}
		return tx.ForEach(func([]byte, *bbolt.Bucket) error { return errors.New("it is some other database") })
	})
	if err != nil {
		return nil, fmt.Errorf("the roll's journal %s: %w", j.db.Path(), err)
	}
	return r, nil
}

// write takes nil for a roll that has ended.
func (j journal) write(r *record) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return j.db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists(journalKey)
		if err != nil {
			return err
		}
		return bucket.Put(journalKey, data)
	})
}
