package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/muster-boot/muster/internal/saved"
	"github.com/muster-boot/muster/internal/spec"
)

// adoption is what `muster adopt` makes a spec from.
type adoption struct {
	name, kind, bootToken       string
	endpoints, networks         []string
	ca, cert, key, passwordFile string
	datacenter, tokenFile       string
	peerPort, gossipPort        uint16
	size                        int // 0 until the members are counted
}

func quotedList(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strconv.Quote(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// text returns the spec as it is printed, which names files and masks secrets.
func (a *adoption) text() (string, error) {
	traits := (&spec.Spec{Kind: spec.Kind(a.kind)}).Traits()
	if traits == nil || !traits.Raft() {
		return "", errors.New("--kind must be etcd or consul")
	}
	var (
		where      []string
		clientPort uint16
		out        strings.Builder
	)
	for _, word := range a.endpoints {
		e, err := spec.EndpointOf(word)
		if err != nil {
			return "", fmt.Errorf("--endpoint %q %w", word, err)
		}
		if strings.HasPrefix(word, "https://") && a.ca == "" {
			return "", errors.New("an https endpoint needs --cacert, --cert and --key")
		}
		where, clientPort = append(where, e.String()), cmp.Or(clientPort, e.Port)
	}
	// Until the members are counted the size is the largest, because dead members beyond it would be removed.
	fmt.Fprintf(&out, "name: %q\nkind: %s\nsize: %d\nadopt: %s\n", a.name, a.kind, cmp.Or(a.size, traits.MaxSize), quotedList(where))
	if a.bootToken != "" {
		fmt.Fprintf(&out, "boot_token: %q # part of user_data: keep it with your secrets\n", a.bootToken)
	}
	if len(a.networks) > 0 {
		fmt.Fprintf(&out, "networks: %s\n", quotedList(a.networks))
	}
	if a.ca != "" {
		clientPort = cmp.Or(clientPort, traits.TLSClientPort)
	}
	fmt.Fprintf(&out, "ports: {client: %d, peer: %d", cmp.Or(clientPort, traits.Ports.Client), cmp.Or(a.peerPort, traits.Ports.Peer))
	if port := cmp.Or(a.gossipPort, traits.Ports.Gossip); port != 0 {
		fmt.Fprintf(&out, ", gossip: %d", port)
	}
	out.WriteString("}\n")
	if a.datacenter != "" {
		fmt.Fprintf(&out, "datacenter: %q\n", a.datacenter)
	}
	if a.tokenFile != "" {
		fmt.Fprintf(&out, "auth: {token: %q}\n", spec.Mask)
	}
	if a.passwordFile != "" {
		fmt.Fprintf(&out, "auth: {password: %q}\n", spec.Mask)
	}
	if a.ca == "" {
		return out.String() + "tls: none\n", nil
	}
	out.WriteString("tls: provided\ncertificates:\n")
	for _, file := range [][2]string{{"ca", a.ca}, {"client_cert", a.cert}, {"client_key", a.key}} {
		path, err := filepath.Abs(file[1])
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "  %s: {file: %q}\n", file[0], path)
	}
	fmt.Fprintf(&out, "  # Your templates must put these files on each new member.\n"+
		"  paths: {ca: /etc/%[1]s/tls/ca.pem, cert: /etc/%[1]s/tls/member.pem, key: /etc/%[1]s/tls/member-key.pem}\n", a.kind)
	return out.String(), nil
}

// body returns the spec as it is sent, with the files' text and the secrets in it.
func (a *adoption) body() ([]byte, error) {
	text, err := a.text()
	if err != nil {
		return nil, err
	}
	given, err := spec.ParseWithFiles([]byte(text), readFile)
	if err != nil {
		return nil, err
	}
	if given.Auth.Password, err = readSecret(a.passwordFile); err != nil {
		return nil, err
	}
	if given.Auth.Token, err = readSecret(a.tokenFile); err != nil {
		return nil, err
	}
	return given.JSON(), nil
}

func readSecret(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := readFile(path)
	return strings.TrimRight(string(saved.Text(text)), "\r\n"), err
}
