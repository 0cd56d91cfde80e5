// Package snapshot keeps clusters' snapshots in a folder.
//
// A file gets its name only once it is whole, verified and durable. None is ever held in memory.
package snapshot

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/muster-boot/muster/internal/bucket"
	"github.com/muster-boot/muster/internal/durable"
	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

// Origin is how a snapshot came to be. Retention counts each apart, so a schedule never pushes out what an operator made.
type Origin string

// The origins.
const (
	Scheduled Origin = "scheduled"
	Manual    Origin = "manual"
	Uploaded  Origin = "uploaded"
	// Salvaged is a survivor's data, from a recovery. Retention never removes it.
	Salvaged Origin = "salvaged"
)

// MaxBytes is the size of the largest snapshot that may be sent to the service.
const MaxBytes = 64 << 30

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

	idPattern = regexp.MustCompile(`^(\d{8}T\d{6}\.\d{3}Z)-(scheduled|manual|uploaded|salvaged)$`)
)

// IsID reports whether text has the form of a snapshot's ID.
func IsID(text string) bool { return idPattern.MatchString(text) }

// Info describes a stored snapshot.
type Info struct {
	ID       string
	Time     time.Time
	Origin   Origin
	Size     int64
	InBucket bool
	// Contents is set only by Save.
	driver.Contents
}

// Folder has a folder for each cluster, made when it is first needed.
type Folder struct {
	Path string
	// Bucket, if set, is where Mirror copies them to.
	Bucket *bucket.Bucket

	mu   sync.Mutex
	last time.Time // in the last ID that was given
}

func (f *Folder) of(s *spec.Spec) string { return filepath.Join(f.Path, s.Name) }

func (f *Folder) fileOf(s *spec.Spec, id string) string { return filepath.Join(f.of(s), id+suffix) }

// newInfo keeps apart those that begin in the same millisecond, as the copies of two survivors may.
func (f *Folder) newInfo(origin Origin, now time.Time) Info {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now = now.UTC().Truncate(time.Millisecond); !now.After(f.last) && f.last.Sub(now) < time.Second {
		now = f.last.Add(time.Millisecond)
	}
	f.last = now
	return Info{ID: now.Format(timeLayout) + "-" + string(origin), Time: now, Origin: origin}
}

// Save stores what fill writes, if it is a whole snapshot of the cluster's kind, or for an upload a gzip of one.
func (f *Folder) Save(s *spec.Spec, origin Origin, now time.Time, fill func(io.Writer) error) (info Info, _ error) {
	if err := checkKind(s); err != nil {
		return info, err
	}
	info = f.newInfo(origin, now)
	err := f.write(s, func(draft *os.File) (name string, err error) {
		if err := fill(draft); err != nil {
			return "", err
		}
		// Consul's own format is a gzip too, so the file is first taken as it is.
		info.Contents, err = verify(s, draft, origin)
		if origin == Uploaded && errors.Is(err, ErrDamaged) && unzip(draft) == nil {
			info.Contents, err = verify(s, draft, origin)
		}
		if err == nil {
			info.Size, err = draft.Seek(0, io.SeekEnd)
		}
		return info.ID + suffix, err
	})
	return info, err
}

// unzip replaces a gzip by what it holds.
func unzip(draft *os.File) error {
	unzipped, err := gzip.NewReader(io.NewSectionReader(draft, 0, MaxBytes))
	if err != nil {
		return err
	}
	whole, err := os.CreateTemp(filepath.Dir(draft.Name()), draftPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(whole.Name())
	defer whole.Close()
	size, err := io.Copy(whole, io.LimitReader(unzipped, MaxBytes))
	if err != nil {
		return err
	}
	_, err = io.Copy(io.NewOffsetWriter(draft, 0), io.NewSectionReader(whole, 0, size))
	return errors.Join(err, draft.Truncate(size))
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
		if info, named := infoOf(file.Name(), file.Size()); named {
			list = append(list, info)
		}
	}
	return list, err
}

// infoOf reports false for a file that is not named as a snapshot.
func infoOf(name string, size int64) (Info, bool) {
	id, named := strings.CutSuffix(name, suffix)
	match := idPattern.FindStringSubmatch(id)
	if !named || match == nil {
		return Info{}, false
	}
	taken, err := time.Parse(timeLayout, match[1])
	return Info{ID: id, Time: taken, Origin: Origin(match[2]), Size: size}, err == nil
}

// Open returns a stored snapshot's file, which it fetches first if only the bucket has it.
func (f *Folder) Open(ctx context.Context, s *spec.Spec, id string) (file *os.File, err error) {
	err = fs.ErrNotExist
	if IsID(id) {
		file, err = os.Open(f.fileOf(s, id))
	}
	if IsID(id) && errors.Is(err, fs.ErrNotExist) && f.Bucket != nil {
		if err = f.download(ctx, s, id); err == nil {
			file, err = os.Open(f.fileOf(s, id))
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; `muster snapshot list %s` shows those that there are", ErrNotFound, s.Name)
	}
	return file, err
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
