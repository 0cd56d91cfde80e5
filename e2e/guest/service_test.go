//go:build linux

package guest

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"strings"

	"github.com/muster-boot/muster/e2e/internal/rig"
	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const (
	adminToken = "admin-token-of-the-guest-tests"
	bootToken  = "boot-token-of-the-guest-tests"
	cluster    = "/v1/clusters/prod"
)

// service is `muster serve`, as an operator runs it and calls it.
type service struct {
	*network
	program  string // if set, it runs in place of this checkout's muster
	dataDir  string
	secure   bool   // it serves HTTPS, and its etcd has managed TLS
	lifetime string // of the members' certificates, if not so short that they are renewed during a test
	log      testenv.Transcript
	process  *exec.Cmd
}

// status is what the tests read of a cluster.
type status struct {
	Members []member
	Waiting []struct {
		InstanceID string `json:"instance_id"`
		Reason     string
	}
	Findings []struct{ Check, Detail string }
}

type member struct {
	Name       string
	InstanceID string `json:"instance_id"`
	Address    string
}

func (n *network) newService() *service { return n.startService(false) }

func (n *network) startService(secure bool) *service {
	s := &service{network: n, dataDir: n.t.TempDir(), secure: secure}
	n.t.Cleanup(func() {
		s.stop()
		if strings.Contains(s.log.String(), bootToken) {
			n.t.Error("the service's log holds the boot token")
		}
		if n.t.Failed() {
			n.t.Logf("==== muster serve\n%s", lastLines(s.log.String(), 100))
		}
	})
	s.start()
	return s
}

func (s *service) url() string {
	if s.secure {
		return "https://" + s.endpoint(1, "7480")
	}
	return "http://" + s.endpoint(1, "7480")
}

func (s *service) start() {
	s.t.Helper()
	cmd := exec.Command(cmp.Or(s.program, workDir+"/muster"), "serve", "--listen", s.endpoint(1, "7480"), "--data-dir", s.dataDir, "--url", s.url(),
		fmt.Sprint("--tls-auto=", s.secure), fmt.Sprint("--insecure-http=", !s.secure))
	cmd.Env = []string{"MUSTER_ADMIN_TOKEN=" + adminToken}
	cmd.Stdout, cmd.Stderr = &s.log, &s.log
	s.must(cmd.Start())
	s.process = cmd
	s.eventually(func() error { _, err := s.try(http.MethodGet, "/readyz", ""); return err })
}

func (s *service) stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
		s.process = nil
	}
}

func (s *service) try(method, path, spec string) (string, error) {
	request, err := http.NewRequest(method, s.url()+path, strings.NewReader(spec))
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	if spec != "" {
		request.Header.Set("Content-Type", "application/yaml")
	}
	// A transport of its own heeds no proxy, and keeps no connection to a service that has been stopped.
	ca, _ := os.ReadFile(s.dataDir + "/ca.pem") // without it, no certificate is trusted
	client := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: pki.Pool(string(ca))}}}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, body)
	}
	return string(body), err
}

func (s *service) call(method, path, spec string) string {
	s.t.Helper()
	body, err := s.try(method, path, spec)
	s.must(err)
	return body
}

// apply declares the cluster prod with these lines in its spec.
func (s *service) apply(lines ...string) {
	s.t.Helper()
	s.call(http.MethodPut, cluster, "name: prod\nfound_after: 0s\nboot_token: "+bootToken+"\n"+strings.Join(lines, "\n"))
}

func (s *service) applyEtcd(lines ...string) {
	s.t.Helper()
	if !s.secure {
		s.apply(append(lines, "kind: etcd", "tls: none")...)
		return
	}
	s.apply(append(lines, "kind: etcd", "certificates: {lifetime: "+cmp.Or(s.lifetime, "90s")+"}")...)
	if s.etcdScheme != "https://" {
		var bundle api.Credentials
		s.must(json.Unmarshal([]byte(s.call(http.MethodPost, cluster+"/credentials", "")), &bundle))
		certificate, err := pki.Pair{Certificate: bundle.Certificate, Key: bundle.Key}.TLS()
		s.must(err)
		s.etcdScheme = "https://"
		rig.LogInTo(netip.MustParseAddr(s.address(0)), rig.Login{TLS: &tls.Config{RootCAs: pki.Pool(bundle.Ca), Certificates: []tls.Certificate{certificate}}})
	}
}

func (s *service) userData(format string) string {
	s.t.Helper()
	return s.call(http.MethodGet, cluster+"/user-data?format="+format, "")
}

func (s *service) status() (st status) {
	s.t.Helper()
	s.must(json.Unmarshal([]byte(s.call(http.MethodGet, cluster, "")), &st))
	return st
}

// awaitHealthy waits for size healthy members, with guests among them.
func (s *service) awaitHealthy(guests ...*guest) {
	s.t.Helper()
	path, separator := cluster+"/ready?wait=5", "&instances="
	for _, g := range guests {
		path, separator = path+separator+g.id, ","
	}
	s.eventually(func() error { _, err := s.try(http.MethodGet, path, ""); return err })
}

// awaitWaiting waits until the API and the guest's console give the same reason, with about in it.
func (s *service) awaitWaiting(g *guest, about string) {
	s.t.Helper()
	s.eventually(func() error {
		waiting := s.status().Waiting
		for _, w := range waiting {
			if w.InstanceID == g.id && strings.Contains(w.Reason, about) && g.printed(w.Reason) {
				return nil
			}
		}
		return fmt.Errorf("%s and its console do not wait for %q: %+v", g.id, about, waiting)
	})
}

// serveFiles serves each content at its path to the guests, and returns the server's URL.
func (n *network) serveFiles(files map[string]string) string {
	return n.serve(n.endpoint(1, "0"), func(w http.ResponseWriter, r *http.Request) {
		if content, found := files[r.URL.Path]; found {
			_, _ = io.WriteString(w, content)
			return
		}
		http.NotFound(w, r)
	})
}

// serve answers at an address of the test's own, and returns its URL.
func (n *network) serve(address string, handler http.HandlerFunc) string {
	listener, err := net.Listen("tcp", address)
	n.must(err)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: patience}
	go func() { _ = server.Serve(listener) }()
	n.t.Cleanup(func() { server.Close() })
	return "http://" + strings.TrimSuffix(listener.Addr().String(), ":80")
}
