// Package backup writes and reads the file that holds a copy of muster's store, whichever kind of store that is.
//
// The file is a line that names the format, the records as JSON, an HMAC and a SHA-256. The records stay sealed.
// The hash shows damage to anyone, and the HMAC shows a record that was left out to whoever has the key.
package backup

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/muster-boot/muster/internal/auth/seal"
	"github.com/muster-boot/muster/store"
)

const magic = "muster backup "

// Backup is a store as of one moment.
type Backup struct {
	Taken   time.Time `json:"taken"`
	Records []Record  `json:"records"`

	signed, signature []byte
}

// Record is a sealed record.
type Record struct {
	Key   string `json:"key"`
	Value []byte `json:"value"`
}

func sign(data []byte, key seal.Key) []byte {
	mac := hmac.New(sha256.New, key.For("backup"))
	mac.Write(data)
	return mac.Sum(nil)
}

// Encode returns the file for all the entries of a sealed store.
func Encode(entries []store.Entry, key seal.Key, now time.Time) ([]byte, error) {
	b := Backup{Taken: now.UTC().Truncate(time.Second), Records: make([]Record, len(entries))}
	for i, entry := range entries {
		b.Records[i] = Record{entry.Key, entry.Value}
	}
	file := bytes.NewBufferString(magic + strconv.Itoa(store.FormatVersion) + "\n")
	if err := json.NewEncoder(file).Encode(b); err != nil {
		return nil, err
	}
	file.Write(sign(file.Bytes(), key))
	sum := sha256.Sum256(file.Bytes())
	return append(file.Bytes(), sum[:]...), nil
}

// Decode checks that the file is whole, which needs no key.
func Decode(file []byte) (*Backup, error) {
	first, _, _ := bytes.Cut(file, []byte("\n"))
	number, named := bytes.CutPrefix(first, []byte(magic))
	format, err := strconv.Atoi(string(number))
	end := len(file) - 2*sha256.Size
	switch {
	case !named || err != nil:
		return nil, errors.New("it is not a backup that `muster backup` made")
	case format > store.FormatVersion:
		return nil, fmt.Errorf("the backup has format %d, and this muster reads up to format %d; use the newer muster that made it", format, store.FormatVersion)
	case end <= len(first) || sha256.Sum256(file[:end+sha256.Size]) != [sha256.Size]byte(file[end+sha256.Size:]):
		return nil, errors.New("the backup is cut off or damaged")
	}
	b := &Backup{signed: file[:end], signature: file[end : end+sha256.Size]}
	if err := json.Unmarshal(file[len(first):end], b); err != nil {
		return nil, fmt.Errorf("the backup is damaged: %w", err)
	}
	return b, nil
}

// Open returns the entries in the clear.
func (b *Backup) Open(key seal.Key) ([]store.Entry, error) {
	if !hmac.Equal(b.signature, sign(b.signed, key)) {
		return nil, errors.New("the key is not the one that this backup was encrypted with, or the backup has been altered")
	}
	entries := make([]store.Entry, len(b.Records))
	for i, record := range b.Records {
		entries[i] = store.Entry{Key: record.Key, Value: record.Value}
	}
	return entries, seal.Unseal(entries, key)
}
