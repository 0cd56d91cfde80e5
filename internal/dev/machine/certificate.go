package machine

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/muster-boot/muster/internal/durable"
)

const certificatePath = "/etc/muster/tls/member.pem"

// keepCertificates writes those of a config's files that are in PEM. The machine has no use for the others.
func (m *Machine) keepCertificates(files map[string]string) error {
	for path, content := range files {
		if !strings.HasSuffix(path, ".pem") {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(m.Dir+path), 0o700); err != nil {
			return err
		}
		if err := durable.WriteFile(m.Dir+path, []byte(content)); err != nil {
			return err
		}
	}
	return nil
}

// expiry is what the managed certificate's first line says, or "" if there is none.
func (m *Machine) expiry() string {
	certificate, _ := os.ReadFile(m.Dir + certificatePath)
	if words := strings.Fields(string(certificate)); len(words) > 2 {
		return words[2]
	}
	return ""
}
