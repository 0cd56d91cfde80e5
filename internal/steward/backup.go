package steward

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/store"
)

// FromBackup returns the writes that put a backup's entries, in the clear and in key order, into an empty store.
// Each roster in them has been told that it may be out of date.
func FromBackup(entries []store.Entry, now time.Time) ([]store.Write, error) {
	values, byName := map[string][]byte{}, map[string][]store.Entry{}
	for _, entry := range entries {
		values[entry.Key] = entry.Value
		if rest, found := strings.CutPrefix(entry.Key, clustersPrefix); found {
			name, _, _ := strings.Cut(rest, "/")
			byName[name] = append(byName[name], entry)
		}
	}
	for name, entries := range byName {
		c := new(Steward).newCluster(name)
		if err := c.load(entries); err != nil {
			return nil, err
		}
		c.roster.ComeFromBackup(now)
		for _, write := range c.takeWrites() {
			values[write.Key] = write.Value
		}
	}
	var writes []store.Write
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != nil {
			writes = append(writes, store.Write{Key: key, Value: values[key]})
		}
	}
	return writes, nil
}

// BackupState changes with any cluster's spec or formation. A backup is not worth saving of a service with no cluster,
// nor of what may be a copy of the service: either would push out backups that are needed.
func (s *Steward) BackupState() (state string, worthSaving bool) {
	for _, c := range s.Clusters() {
		_ = c.declared(func(r *roster.Roster, _ time.Time) { // one that has just been deleted is left out
			state += fmt.Sprintln(c.name, r.Revision(), r.Formation(), r.FormationToken() != "")
			worthSaving = worthSaving || !r.MayBeCopy()
		})
	}
	return state, worthSaving
}
