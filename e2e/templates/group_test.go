package templates_test

import (
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

const k3sConfig = "/etc/rancher/k3s/config.yaml"

// program is what a member runs, and what its `check` calls.
type program struct {
	http.Server
	failing atomic.Bool
}

func run(t *testing.T, m *machine.Machine) *program {
	listener, err := net.Listen("tcp", m.Address.String()+":16443")
	testenv.Must(t, err)
	p := &program{}
	p.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.failing.Load() || r.URL.Path != "/health" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	go func() { _ = p.Serve(listener) }() // it reports the close
	t.Cleanup(func() { p.Close() })
	return p
}

func TestGroupKeepsNamesAndHandsOnADeadSeat(t *testing.T) {
	for check, kill := range map[string]func(*program){
		"tcp: 16443":            func(p *program) { p.Close() },
		`http: ":16443/health"`: func(p *program) { p.failing.Store(true) },
	} {
		t.Run(check[:4], func(t *testing.T) {
			s := start(t)
			url := s.applyExample("group", "masters", "tcp: 6443", check, "max_size: 5", "max_size: 3\nreplace_after: 2s", "size: 2", "size: 3")
			boot := func(host int, wants ...string) *program {
				m := s.machine(url, host)
				p := run(t, m)
				testenv.Contains(t, s.files(m)[0][k3sConfig], wants...)
				return p
			}
			joins := "server: https://" + s.Address(10).String()
			boot(10, "node-name: master1\n", "cluster-init: true", `token: "replace-me`)
			second := boot(11, "node-name: master2\n", joins)
			s.awaitMembers("masters", "master1 i-10 true, master2 i-11 true")
			boot(12, "node-name: master3\n", joins)
			s.awaitMembers("masters", "master1 i-10 true, master2 i-11 true, master3 i-12 true")
			testenv.Contains(t, s.ask(s.machine(url, 13), "cloud-config"), "503 standby")

			kill(second)
			boot(13, "node-name: master2\n", joins)
			s.awaitMembers("masters", "master1 i-10 true, master2 i-13 true, master3 i-12 true")
		})
	}
}

func TestGroupWithNoCheckGoesByCheckIns(t *testing.T) {
	s := start(t)
	url := s.Apply("{name: dns, kind: group, size: 2, founders: 2}")
	first, second := s.machine(url, 10), s.machine(url, 11)
	testenv.Contains(t, s.ask(first, "cloud-config"), "503 1 of 2 founders")
	s.files(first, second)
	testenv.Contains(t, s.ask(second, "facts"), `"state":"new"`, `"peers":[{"name":"dns-0"`)
	testenv.Contains(t, s.ask(second, "checkin"), "200 ok")
	s.awaitMembers("dns", "dns-0 i-10 false, dns-1 i-11 true")
}
