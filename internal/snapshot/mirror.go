package snapshot

// The bucket's copy of the folder. It outlives the service's machine, so it may hold snapshots that the folder has never had.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/spec"
)

// ErrBucket means that the bucket could not be read.
var ErrBucket = errors.New("the bucket cannot be read")

func inBucket(s *spec.Spec, name string) string { return path.Join("snapshots", s.Name, name) }

// ListAll is List with those in the bucket. If the bucket fails, the error comes with the folder's own.
func (f *Folder) ListAll(ctx context.Context, s *spec.Spec) ([]Info, error) {
	list, err := f.List(s)
	if err != nil || f.Bucket == nil {
		return list, err
	}
	objects, err := f.Bucket.List(ctx, inBucket(s, ""))
	if err != nil {
		return list, fmt.Errorf("%w: %w", ErrBucket, err)
	}
	for _, object := range objects {
		if info, named := infoOf(object.Name, object.Size); named {
			list = slices.DeleteFunc(list, func(own Info) bool { return own.ID == info.ID })
			info.InBucket = true
			list = append(list, info)
		}
	}
	slices.SortFunc(list, func(a, b Info) int { return strings.Compare(a.ID, b.ID) })
	return list, nil
}

// Mirror uploads what the bucket lacks, the newest first, and only then holds it to the spec's retention. since is as for Prune.
func (f *Folder) Mirror(ctx context.Context, s *spec.Spec, since time.Time) error {
	list, err := f.ListAll(ctx, s)
	if err != nil {
		return err
	}
	surplus := map[string]bool{}
	for _, origin := range []Origin{Scheduled, Manual, Uploaded} {
		counted := slices.DeleteFunc(slices.Clone(list), func(one Info) bool { return one.Origin != origin || one.Time.Before(since) })
		for _, one := range counted[:max(0, len(counted)-s.Snapshots.Kept())] {
			surplus[one.ID] = true
		}
	}
	for _, one := range slices.Backward(list) {
		if !one.InBucket && !surplus[one.ID] {
			if err := f.upload(ctx, s, one); err != nil {
				return err
			}
		}
	}
	for _, one := range list {
		if one.InBucket && surplus[one.ID] {
			err = errors.Join(err, f.Bucket.Remove(ctx, inBucket(s, one.ID+suffix)))
		}
	}
	return err
}

func (f *Folder) upload(ctx context.Context, s *spec.Spec, one Info) error {
	file, err := os.Open(f.fileOf(s, one.ID))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // retention has removed it meanwhile
	}
	if err != nil {
		return err
	}
	defer file.Close()
	return f.Bucket.Put(ctx, inBucket(s, one.ID+suffix), file, one.Size)
}

// download brings a snapshot that only the bucket has into the folder. Prepare verifies it.
func (f *Folder) download(ctx context.Context, s *spec.Spec, id string) error {
	return f.write(s, func(draft *os.File) (string, error) {
		if err := f.Bucket.Get(ctx, inBucket(s, id+suffix), draft); err != nil {
			return "", fmt.Errorf("%w: %w", ErrBucket, err)
		}
		return id + suffix, nil
	})
}
