// Package snapshot keeps clusters' snapshots in a folder.
//
// A file gets its name only once it is whole, verified and durable. None is ever held in memory.
package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/durable"
	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/spec"
)

// Origin is how a snapshot came to be. Retention counts each apart, so a schedule never pushes out what an operator made.
type Origin string

// The origins.
const (
	Scheduled Origin = "scheduled"
	Manual    Origin = "manual"
	Uploaded  Origin = "uploaded"
)

const (
	timeLayout  = "20060102T150405.000Z"
	suffix      = ".snap"
	draftPrefix = "draft-"
	// draftLife is for how long nothing has been written to a draft that a crash left behind.
	draftLife = time.Hour
)

var (
	// ErrNotFound means that the folder has no such snapshot.
	ErrNotFound = errors.New("no such snapshot")
	// ErrDamaged means that a file failed verification.
	ErrDamaged = errors.New("the snapshot is cut off or damaged")

	idPattern = regexp.MustCompile(`^(\d{8}T\d{6}\.\d{3}Z)-(scheduled|manual|uploaded)$`)
)

// IsID reports whether text has the form of a snapshot's ID.
func IsID(text string) bool { return idPattern.MatchString(text) }

// Info describes a stored snapshot.
type Info struct {
	ID     string
	Time   time.Time
	Origin Origin
	Size   int64
}

// Folder has a folder for each cluster, made when it is first needed.
type Folder struct{ Path string }

func (f *Folder) of(s *spec.Spec) string { return filepath.Join(f.Path, s.Name) }

// Save stores what fill writes, if it is a whole snapshot of the cluster's kind.
func (f *Folder) Save(s *spec.Spec, origin Origin, now time.Time, fill func(io.Writer) error) (info Info, _ error) {
	if err := checkKind(s); err != nil {
		return info, err
	}
	now = now.UTC().Truncate(time.Millisecond)
	info = Info{ID: now.Format(timeLayout) + "-" + string(origin), Time: now, Origin: origin}
	err := f.write(s, func(draft *os.File) (name string, err error) {
		if err := fill(draft); err != nil {
			return "", err
		}
		if info.Size, err = draft.Seek(0, io.SeekEnd); err != nil {
			return "", err
		}
		return info.ID + suffix, inChild(verifyTask, s, draft, now)
	})
	return info, err
}

func checkKind(s *spec.Spec) error {
	if kind.Of(s.Kind).VerifySnapshot == nil {
		return fmt.Errorf("%w: kind %s has none", ErrNotFound, s.Kind)
	}
	return nil
}

// write gives a draft the name that fill returns, unless that fails.
func (f *Folder) write(s *spec.Spec, fill func(*os.File) (string, error)) error {
	if err := os.MkdirAll(f.of(s), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(f.of(s), draftPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	name, err := fill(draft)
	if err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), filepath.Join(f.of(s), name)); err != nil {
		return err
	}
	return errors.Join(durable.SyncDir(f.of(s)), durable.SyncDir(f.Path))
}

func (f *Folder) entries(s *spec.Spec) (files []fs.FileInfo, _ error) {
	entries, err := os.ReadDir(f.of(s))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if file, err := entry.Info(); err == nil { // else it was removed meanwhile
			files = append(files, file)
		}
	}
	return files, err
}

// List returns the cluster's snapshots, the oldest first.
func (f *Folder) List(s *spec.Spec) (list []Info, _ error) {
	files, err := f.entries(s)
	for _, file := range files {
		id, named := strings.CutSuffix(file.Name(), suffix)
		if match := idPattern.FindStringSubmatch(id); named && match != nil {
			if taken, err := time.Parse(timeLayout, match[1]); err == nil {
				list = append(list, Info{id, taken, Origin(match[2]), file.Size()})
			}
		}
	}
	return list, err
}

// Open returns a stored snapshot's file.
func (f *Folder) Open(s *spec.Spec, id string) (*os.File, error) {
	if IsID(id) {
		if file, err := os.Open(filepath.Join(f.of(s), id+suffix)); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	return nil, fmt.Errorf("%w; `muster snapshot list %s` shows those that there are", ErrNotFound, s.Name)
}

// Prune removes the oldest snapshots of newest's origin beyond what the spec keeps, and abandoned drafts.
// newest itself stays, even if the clock has gone back. So do those from before since.
func (f *Folder) Prune(s *spec.Spec, newest Info, since time.Time) error {
	list, err := f.List(s)
	list = slices.DeleteFunc(list, func(one Info) bool {
		return one.Origin != newest.Origin || one.ID == newest.ID || one.Time.Before(since)
	})
	surplus := list[:max(0, len(list)+1-s.Snapshots.Kept())]
	return errors.Join(err, f.remove(s, func(file fs.FileInfo) bool {
		return slices.ContainsFunc(surplus, func(one Info) bool { return one.ID+suffix == file.Name() }) ||
			(strings.HasPrefix(file.Name(), draftPrefix) && newest.Time.Sub(file.ModTime()) > draftLife)
	}))
}

func (f *Folder) remove(s *spec.Spec, match func(fs.FileInfo) bool) error {
	files, err := f.entries(s)
	for _, file := range files {
		if match(file) {
			if failed := os.Remove(filepath.Join(f.of(s), file.Name())); !errors.Is(failed, fs.ErrNotExist) {
				err = errors.Join(err, failed)
			}
		}
	}
	return err
}
