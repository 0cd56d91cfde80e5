package consul

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/consul/api"

	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
)

// memberClient makes sure that the address is still the member's. Its answers have no limit.
func memberClient(ctx context.Context, member roster.Source) (*api.Client, error) {
	client, err := Client(member.Spec, member.Address)
	if err != nil {
		return nil, err
	}
	agent, err := readSelf(ctx, client)
	if err == nil && agent.Config.NodeID != member.MemberID {
		err = errors.New("another server has its address")
	}
	return client, err
}

// Snapshot implements driver.Snapshotter.
func (*Driver) Snapshot(ctx context.Context, from roster.Source, w io.Writer) error {
	client, err := memberClient(ctx, from)
	if err != nil {
		return err
	}
	options := reading(ctx)
	options.AllowStale = from.Stale
	stream, _, err := client.Snapshot().Save(options)
	if err != nil {
		return err
	}
	defer stream.Close()
	_, err = io.Copy(w, stream)
	return err
}

// Load implements driver.Loader.
func (*Driver) Load(ctx context.Context, founder roster.Source, snapshot io.Reader) error {
	client, err := memberClient(ctx, founder)
	if err != nil {
		return err
	}
	return client.Snapshot().Restore(new(api.WriteOptions).WithContext(ctx), snapshot)
}

// verifySnapshot reads a gzipped tar of meta.json, state.bin and their SHA256SUMS.
func verifySnapshot(file *os.File) (driver.Contents, error) {
	var text bytes.Buffer
	if err := readArchive(file, &text); err != nil {
		return driver.Contents{}, err
	}
	var meta struct{ Term, Index uint64 }
	err := json.Unmarshal(text.Bytes(), &meta)
	return driver.Contents{Position: [2]uint64{meta.Term, meta.Index}}, err
}

// readArchive checks the sums, and copies meta.json to meta.
func readArchive(file *os.File, meta io.Writer) error {
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	var stated []byte
	sums := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		switch hash := sha256.New(); {
		case err != nil:
		case header.Name == "SHA256SUMS":
			stated, err = io.ReadAll(io.LimitReader(archive, 4096))
		case header.Name == "meta.json" || header.Name == "state.bin":
			to := io.Writer(hash)
			if header.Name == "meta.json" {
				to = io.MultiWriter(hash, meta)
			}
			_, err = io.Copy(to, archive)
			sums[header.Name] = fmt.Sprintf("%x  %s", hash.Sum(nil), header.Name)
		default:
			err = errors.New("it holds a file that Consul's snapshots do not")
		}
		if err != nil {
			return err
		}
	}
	// gzip's own checksum comes after the end of the archive.
	if _, err := io.Copy(io.Discard, unzipped); err != nil {
		return err
	}
	for _, name := range []string{"meta.json", "state.bin"} {
		if sums[name] == "" || !slices.Contains(strings.Split(string(stated), "\n"), sums[name]) {
			return fmt.Errorf("its %s is missing, or has a wrong checksum", name)
		}
	}
	return nil
}
