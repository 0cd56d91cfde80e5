package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

const preparedPrefix = "restore-"

// Prepare makes the copy of a snapshot that the next founder starts from.
// The copy is verified afresh, and is out of retention's reach.
func (f *Folder) Prepare(ctx context.Context, s *spec.Spec, id string, now time.Time) (from roster.Restore, _ error) {
	if err := checkKind(s); err != nil {
		return from, err
	}
	stored, err := f.Open(ctx, s, id)
	if err != nil {
		return from, err
	}
	info, _ := infoOf(id+suffix, 0)
	defer stored.Close()
	err = f.write(s, func(draft *os.File) (string, error) {
		_, err := io.Copy(draft, stored)
		if err == nil {
			info.Contents, err = verify(s, draft, info.Origin)
		}
		if err == nil && kind.Of(s.Kind).PrepareSnapshot != nil {
			_, err = inChild(prepareTask, s, draft, now)
		}
		if err != nil {
			return "", err
		}
		hash := sha256.New()
		_, err = io.Copy(hash, io.NewSectionReader(draft, 0, 1<<62))
		from = roster.Restore{Snapshot: id, SHA256: hex.EncodeToString(hash.Sum(nil)), Version: info.Version, Notes: info.Notes}
		return preparedPrefix + from.SHA256, err
	})
	return from, err
}

// OpenPrepared returns the file that Prepare made.
func (f *Folder) OpenPrepared(s *spec.Spec, digest string) (*os.File, error) {
	file, err := os.Open(filepath.Join(f.of(s), preparedPrefix+digest))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w in this server's snapshot folder; run `muster restore` again", ErrNotFound)
	}
	return file, err
}

// ClearPrepared removes the files that Prepare made, but for the one with this digest.
func (f *Folder) ClearPrepared(s *spec.Spec, keep string) error {
	return f.remove(s, func(file fs.FileInfo) bool {
		digest, prepared := strings.CutPrefix(file.Name(), preparedPrefix)
		return prepared && digest != keep
	})
}
