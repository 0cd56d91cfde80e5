package machine

// What the loader and cloud-init do: ask for the cloud-config, and write its files.

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const (
	askAgainAfter = 200 * time.Millisecond
	stateDir      = "/var/lib/muster/"
)

// Files returns what a cloud-config writes, by path.
func Files(cloudConfig string) (map[string]string, error) {
	var config struct {
		Files []struct{ Path, Content string } `yaml:"write_files"`
	}
	err := yaml.Unmarshal([]byte(cloudConfig), &config)
	files := map[string]string{}
	for _, file := range config.Files {
		files[file.Path] = file.Content
	}
	return files, err
}

// Ask makes one request to a boot route as the machine would, and lets the service hold it for wait seconds.
func (m *Machine) Ask(ctx context.Context, route string, wait int) (status int, body string, err error) {
	m.mu.Lock()
	m.disk = cmp.Or(m.recall("disk"), m.disk, rand.Text())
	form := url.Values{"id": {m.ID}, "disk": {m.disk}, "address": {m.Address.String()}, "wait": {strconv.Itoa(wait)}, "started": {m.recall("started")}}
	m.mu.Unlock()
	switch route {
	case "checkin":
		form.Set("formation", m.recall("formation"))
	case "start":
		form.Set("version", versionPattern.FindString(m.versionText()))
	}
	status, body, err = m.call(ctx, http.MethodPost, route, form.Encode())
	if route == "start" && status == http.StatusOK && m.Dir != "" {
		err = m.write(stateDir+"answered", "1\n")
	}
	return status, body, err
}

// Configure is the loader: it asks for the cloud-config until it has it, and only once in the machine's life.
func (m *Machine) Configure(ctx context.Context) error {
	for m.recall("released") == "" {
		if seen := m.Seen(); ctx.Err() != nil || seen.Ended {
			return errors.Join(ctx.Err(), fmt.Errorf("%s has no config: %s", m.ID, seen.Said))
		}
		status, body, err := m.Ask(ctx, "cloud-config", 1)
		if status == http.StatusOK && err == nil {
			return m.writeFiles(body)
		}
		if err != nil {
			body = "the service cannot be reached"
		}
		if ctx.Err() == nil {
			m.say("waiting for the cloud-config: " + strings.TrimSpace(body))
		}
		m.mu.Lock()
		m.refused = status == http.StatusGone
		m.mu.Unlock()
		pause(ctx, askAgainAfter)
	}
	return nil
}

func (m *Machine) writeFiles(cloudConfig string) error {
	files, err := Files(cloudConfig)
	for path, content := range files {
		err = errors.Join(err, m.write(path, m.moved(content)))
	}
	if err = errors.Join(err, m.write(stateDir+"disk", m.disk+"\n"), m.write(stateDir+"released", "1\n")); err == nil {
		m.say("has its cloud-config, as " + m.recall("seat"))
	}
	return err
}

var systemPath = regexp.MustCompile(`/(etc/(muster|systemd|hostname|fstab)|var/lib/muster|run/(muster|systemd)|opt/(muster|bin)|usr/local|dev/console|proc/(1|self|sys))\b`)

// moved turns text that names a real machine's paths into this machine's. The scripts' library gets the stand-ins too.
func (m *Machine) moved(text string) string {
	const settings = ". /etc/muster/boot.env\n"
	text = strings.Replace(text, settings, settings+". /run/muster/stand-ins\n", 1)
	return systemPath.ReplaceAllStringFunc(text, func(path string) string { return m.Dir + path })
}

// write replaces a file in one step, since a script may be reading it.
func (m *Machine) write(path, content string) error {
	path = m.Dir + path
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	next := path + "." + rand.Text()
	return errors.Join(os.WriteFile(next, []byte(content), 0o700), os.Rename(next, path)) //nolint:gosec // some are scripts
}

// Read returns a file of the machine, or "" if there is none.
func (m *Machine) Read(path string) string {
	if m.Dir == "" {
		return ""
	}
	content, _ := os.ReadFile(m.Dir + path)
	return string(content)
}

func (m *Machine) recall(name string) string { return strings.TrimSpace(m.Read(stateDir + name)) }
