package machine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"
)

const askAgainAfter = 200 * time.Millisecond

// Settings are the lines of an environment file.
type Settings map[string]string

// ParseSettings reads NAME=value lines.
func ParseSettings(text string) Settings {
	settings := Settings{}
	for line := range strings.Lines(text) {
		if name, value, found := strings.Cut(strings.TrimSpace(line), "="); found {
			settings[name] = strings.Trim(value, "'")
		}
	}
	return settings
}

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

// facts returns what a cloud-config's files say of the instance's seat. A group's has no facts.env, only what check-ins repeat.
func facts(files map[string]string) Settings {
	if env, found := files["/etc/muster/facts.env"]; found {
		return ParseSettings(env)
	}
	kept := func(name string) string { return strings.TrimSpace(files["/var/lib/muster/"+name]) }
	return Settings{"MUSTER_NAME": kept("seat"), "MUSTER_INDEX": kept("index"), "MUSTER_CLUSTER_TOKEN": kept("formation")}
}

// Ask makes one request to a boot route, from the machine's own address, and lets the service hold it for wait seconds.
func (m *Machine) Ask(ctx context.Context, route string, wait int) (status int, body string, err error) {
	m.mu.Lock()
	if m.disk == "" {
		m.disk = rand.Text()
	}
	m.markStarted()
	form := url.Values{"id": {m.ID}, "disk": {m.disk}, "address": {m.Address.String()}, "wait": {strconv.Itoa(wait)}}
	if m.started {
		form.Set("started", "1")
	}
	if route == "checkin" {
		form.Set("formation", m.formation)
		form.Set("expires", m.expiry())
		name, _ := m.program().describe(m.settings)
		form.Set("seat", name)
		form.Set("index", m.index)
		form.Set("stored", strconv.FormatInt(m.storedKiB(), 10))
	}
	if route == "start" && m.version == "" {
		m.version = m.program().version(ctx)
	}
	form.Set("version", m.version)
	m.mu.Unlock()

	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.BootURL+"/"+route, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := (&http.Transport{DialContext: m.dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, string(text), err
}

// try asks once, and returns the answer if there is one. Otherwise it shows the reason and rests.
func (m *Machine) try(ctx context.Context, route string) (string, bool) {
	status, body, err := m.Ask(ctx, route, 1)
	if err == nil && status == http.StatusOK {
		return body, true
	}
	m.mu.Lock()
	if err != nil {
		body = "the service cannot be reached"
	}
	if m.ended = m.ended || status == http.StatusGone; ctx.Err() == nil {
		m.say("waiting: " + strings.TrimSpace(body))
	}
	m.mu.Unlock()
	pause(ctx, askAgainAfter)
	return "", false
}

// Configure is the loader: it asks for the cloud-config until it has it, and only once in the machine's life.
func (m *Machine) Configure(ctx context.Context) error {
	for m.Seen().Name == "" {
		if ctx.Err() != nil || m.Seen().Ended {
			return errors.Join(ctx.Err(), fmt.Errorf("%s has no config: %s", m.ID, m.Seen().Said))
		}
		config, answered := m.try(ctx, "cloud-config")
		if !answered {
			continue
		}
		files, err := Files(config)
		if err != nil {
			return err
		}
		if err := m.keepCertificates(files); err != nil {
			return err
		}
		told := facts(files)
		m.mu.Lock()
		m.settings, m.formation = m.program().configured(files), told["MUSTER_CLUSTER_TOKEN"]
		m.index = told["MUSTER_INDEX"]
		m.say("has its cloud-config, as " + told["MUSTER_NAME"])
		m.mu.Unlock()
	}
	return nil
}

func toldToRejoin(status int, body string) bool {
	return status == http.StatusOK && (strings.HasPrefix(body, "removed:") || strings.HasPrefix(body, "moved:"))
}

func (m *Machine) keepCheckingIn(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, m.CheckinEvery) {
		if m.isMuted() {
			continue
		}
		hadData := m.hasData()
		status, body, _ := m.Ask(ctx, "checkin", 0) // a check-in that fails changes nothing
		m.mu.Lock()
		m.checkIns.note(status, body)
		if renewed, found := strings.CutPrefix(body, "ok\n"); found && renewed != "" {
			if err := m.keepCertificates(map[string]string{certificatePath: renewed}); err != nil {
				m.say("the certificate cannot be renewed: " + err.Error())
			} else if m.Consul != "" && m.daemon != nil {
				_ = m.daemon.Signal(syscall.SIGHUP) // it may just have ended
			}
		}
		told := hadData && toldToRejoin(status, body)
		if told || status == http.StatusGone {
			m.say(strings.TrimSpace(body))
			m.rejoin, m.ended, m.left = told, !told, false
			if m.daemon != nil {
				_ = m.daemon.Kill() // it may just have ended
			}
		}
		m.mu.Unlock()
		// On a real instance the check-in itself sets the data aside, so none follows before that is done.
		for ctx.Err() == nil && m.isRejoining() {
			pause(ctx, 10*time.Millisecond)
		}
	}
}

func (m *Machine) isMuted() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.muted
}

func (m *Machine) isRejoining() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rejoin
}
