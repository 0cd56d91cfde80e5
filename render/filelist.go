package render

// Files that reach a running instance: those of an update, and those that check-ins keep current.

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/roster"
)

const (
	peersPath       = "/etc/muster/peers"
	dependenciesDir = "/etc/muster/dependencies/"
)

// ownedFile is a file as write_list in lib.sh takes it. An empty owner is whoever writes it.
type ownedFile struct {
	file
	owner string
}

// fileList has one line for each file. By its last line an instance knows that it is whole.
func fileList(files []ownedFile, stamp string) []byte {
	var list bytes.Buffer
	for _, f := range files {
		fmt.Fprintf(&list, "%04o %s :%s %s\n", uint32(f.mode), cmp.Or(f.owner, "-"), base64.StdEncoding.EncodeToString([]byte(f.content)), f.path)
	}
	return fmt.Appendf(list.Bytes(), "#end %s\n", stamp)
}

// CurrentFiles returns the answer to /files.
func CurrentFiles(from roster.Files) ([]byte, error) {
	var peers strings.Builder
	if from.Peers == nil {
		fmt.Fprintf(&peers, "# no list is kept of more than %d members\n", roster.MaxListedPeers)
	}
	for _, peer := range from.Peers {
		fmt.Fprintf(&peers, "%s %s\n", peer.Name, peer.Address)
	}
	files, err := dependencyFiles(from.Dependencies, false)
	var list []ownedFile
	for _, f := range append(files, file{peersPath, 0o644, peers.String()}) {
		list = append(list, ownedFile{file: f})
	}
	return fileList(list, from.Stamp), err
}

// dependencyFiles puts the endpoints last: whoever sees new ones has the certificates that go with them.
func dependencyFiles(dependencies map[string]roster.Dependency, preview bool) (files []file, _ error) {
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		d, dir := dependencies[name], dependenciesDir+name
		if d.CA != "" {
			files = append(files, file{dir + "/ca.pem", 0o644, d.CA})
		}
		if d.Signer != nil {
			client, err := clientCertificate(d.Signer, preview)
			if err != nil {
				return nil, fmt.Errorf("the CA of cluster %s: %w", name, err)
			}
			files = append(files, file{dir + "/client.pem", 0o600, client})
		}
		// A cluster that is being restored has none for a while, and the last are of more use than none.
		if len(d.Endpoints) > 0 {
			files = append(files, file{dir + "/endpoints", 0o644, strings.Join(d.Endpoints, ",") + "\n"})
		}
	}
	return files, nil
}

// clientCertificate is for root, which is the one user that etcd lets in whether or not its user auth is on.
func clientCertificate(signer *roster.Signer, preview bool) (string, error) {
	if preview {
		return certificateMask, nil
	}
	authority, err := pki.ParseAuthority(signer.CA)
	if err != nil {
		return "", err
	}
	pair, _, err := authority.Issue(pki.Subject{CommonName: "root"}, time.Now(), signer.Lifetime)
	return pair.Certificate + pair.Key, err
}
