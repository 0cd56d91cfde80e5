package machine

// The machine's way to the service. The scripts call a relay in this process, which calls on from the machine's own address.

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"strings"
)

// CheckIns is how the service has answered a machine's check-ins.
type CheckIns struct {
	// OK counts the answers `ok`, and Refused those that turned the request down and ordered nothing.
	OK, Refused int
	// Stop is the first answer that told the machine to stop or to leave.
	Stop string
}

func (c *CheckIns) note(status int, body string) {
	toldToRejoin := status == http.StatusOK && (strings.HasPrefix(body, "removed:") || strings.HasPrefix(body, "moved:"))
	switch {
	case status == http.StatusGone || toldToRejoin:
		c.Stop = cmp.Or(c.Stop, strings.TrimSpace(body))
	case status == http.StatusOK && strings.HasPrefix(body, "ok"):
		c.OK++
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		c.Refused++
	}
}

func (m *Machine) inside(task func() error) error {
	if m.Inside == nil {
		return task()
	}
	return m.Inside(task)
}

// dial connects from the machine's own address.
func (m *Machine) dial(ctx context.Context, network, address string) (connection net.Conn, err error) {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: m.Address.AsSlice()}}
	err = m.inside(func() (err error) {
		connection, err = dialer.DialContext(ctx, network, address)
		return err
	})
	return connection, err
}

func (m *Machine) call(ctx context.Context, method, route, form string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, m.BootURL+"/"+route, strings.NewReader(form))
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

// startRelay serves the machine's scripts until it is powered off, and returns its URL.
func (m *Machine) startRelay() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("/boot/", m.relay)
	routes.HandleFunc("/systemctl", func(_ http.ResponseWriter, r *http.Request) { m.systemctl(strings.Fields(r.FormValue("words"))) })
	server := &http.Server{Handler: routes} //nolint:gosec // only the machine's own scripts call it
	m.running.Go(func() { _ = server.Serve(listener) })
	context.AfterFunc(m.power, func() { server.Close() })
	return "http://" + listener.Addr().String(), nil
}

func (m *Machine) relay(w http.ResponseWriter, r *http.Request) {
	route := path.Base(r.URL.Path)
	form, _ := io.ReadAll(r.Body) // the service refuses one that is cut short
	if m.isMuted() && (route == "checkin" || route == "facts") {
		panic(http.ErrAbortHandler)
	}
	status, body, err := m.call(r.Context(), r.Method, route+"?"+r.URL.RawQuery, string(form))
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	m.mu.Lock()
	switch {
	case route == "checkin":
		m.checkIns.note(status, body)
	case route != "start" || status != http.StatusOK:
	case strings.HasSuffix(body, "STATE=new\n") || strings.Contains(body, `"bootstrap_expect"`):
		m.states = append(m.states, "new")
	default:
		m.states = append(m.states, "existing")
	}
	m.mu.Unlock()
	switch {
	case status == http.StatusOK && (route == "files" || route == "order"):
		body = m.movedList(body)
	case route != "snapshot":
		body = m.moved(body)
	}
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // the script may have been killed
}

// movedList is moved for a list of files, each of which lands in the machine's folder.
func (m *Machine) movedList(list string) string {
	var moved strings.Builder
	for line := range strings.Lines(list) {
		words := strings.SplitN(line, " ", 4)
		if len(words) < 4 {
			moved.WriteString(line)
			continue
		}
		content, _ := base64.StdEncoding.DecodeString(words[2][1:]) // the service wrote it
		fmt.Fprintf(&moved, "%s %s :%s %s", words[0], words[1], base64.StdEncoding.EncodeToString([]byte(m.moved(string(content)))), m.Dir+words[3])
	}
	return moved.String()
}
