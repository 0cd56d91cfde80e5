package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestSecondServerIsTold(t *testing.T) {
	dir := t.TempDir()
	first, err := OpenDir(dir)
	testenv.Must(t, err)
	defer first.Close()
	if _, err := OpenDir(dir); err == nil || !strings.Contains(err.Error(), "another muster server is using "+dir) {
		t.Errorf("got %v", err)
	}
}

func TestUnfitFileIsReportedAndLeftAsItIs(t *testing.T) {
	newer := func(path string, _ []byte) error { return SetDirFormat(filepath.Dir(path), "999") }
	rewrite := func(change func([]byte) []byte) func(string, []byte) error {
		return func(path string, data []byte) error { return os.WriteFile(path, change(data), 0o600) }
	}
	page := os.Getpagesize()
	for name, c := range map[string]struct {
		spoil func(path string, data []byte) error
		want  string
	}{
		"newer":      {newer, "has format 999"},
		"empty":      {rewrite(func([]byte) []byte { return nil }), "is damaged"},
		"cut short":  {rewrite(func(data []byte) []byte { return data[:3*page] }), "is damaged"},
		"other file": {rewrite(func(data []byte) []byte { return bytes.Repeat([]byte("x"), len(data)) }), "is damaged"},
		"zeroed":     {rewrite(func(data []byte) []byte { return append(data[:2*page:2*page], make([]byte, len(data)-2*page)...) }), "is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, boltFile)
			s, err := OpenDir(dir)
			testenv.Must(t, err)
			_, err = s.Commit(t.Context(), []Write{{Key: "a", Value: make([]byte, 10*page)}})
			testenv.Must(t, err)
			testenv.Must(t, s.Close())
			data, err := os.ReadFile(path)
			testenv.Must(t, err)
			testenv.Must(t, c.spoil(path, data))
			spoiled, err := os.ReadFile(path)
			testenv.Must(t, err)

			if _, err := OpenDir(dir); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(after, spoiled) {
				t.Error("the file was changed")
			}
		})
	}
}

// TestFlippedByte changes one byte at a time: each of the start of every page, where bbolt's own structure is, and some of the rest.
func TestFlippedByte(t *testing.T) {
	t.Parallel()
	dir, page := t.TempDir(), os.Getpagesize()
	s, err := OpenDir(dir)
	testenv.Must(t, err)
	for round := range 2 {
		var writes []Write
		for i := range 8 {
			writes = append(writes, Write{Key: fmt.Sprint("seat/", i, round), Value: bytes.Repeat([]byte{'a'}, page/10)})
		}
		_, err = s.Commit(t.Context(), writes)
		testenv.Must(t, err)
	}
	want, err := s.List(t.Context(), "")
	testenv.Must(t, errors.Join(err, s.Close()))
	data, err := os.ReadFile(filepath.Join(dir, boltFile))
	testenv.Must(t, err)

	refused := 0
	for at := range len(bytes.TrimRight(data, "\x00")) {
		if at%page >= 150 && at%97 != 0 {
			continue
		}
		spoiled, path := bytes.Clone(data), filepath.Join(dir, boltFile)
		spoiled[at] ^= 1 << (at % 7)
		testenv.Must(t, errors.Join(os.Remove(path), os.WriteFile(path, spoiled, 0o600)))
		s, err := OpenDir(dir)
		if err != nil {
			if after, _ := os.ReadFile(path); !errors.Is(err, ErrUnfit) || !bytes.Equal(after, spoiled) {
				t.Fatalf("byte %d: the file was changed, or not reported as damaged: %v", at, err)
			}
			refused++
			continue
		}
		// Only a byte that nothing reads may pass.
		got, err := s.List(t.Context(), "")
		if testenv.Must(t, errors.Join(err, s.Close())); !reflect.DeepEqual(got, want) {
			t.Fatalf("byte %d changed the records, and the store was opened", at)
		}
	}
	if refused == 0 {
		t.Error("no change was noticed")
	}
}
