package render

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/ignition"
)

// newProxy returns the URL of an HTTP proxy, and the count of its requests.
func newProxy(t *testing.T) (string, *atomic.Int32) {
	var requests atomic.Int32
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.Method != http.MethodConnect {
			forward.ServeHTTP(w, r)
			return
		}
		far, err := net.Dial("tcp", r.Host)
		testenv.Must(t, err)
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		testenv.Must(t, err)
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, &requests
}

func TestAProxyIsUsedOnlyWhenAskedFor(t *testing.T) {
	for scheme, start := range map[string]func(*httptest.Server){"http": (*httptest.Server).Start, "https": (*httptest.Server).StartTLS} {
		for asked, want := range map[bool]int32{false: 0, true: 4} {
			proxy, requests := newProxy(t)
			environment := []string{"http_proxy=" + proxy, "https_proxy=" + proxy}
			in, s := booting(t, start, etcdSpec)
			if asked {
				in.write("/etc/muster/proxy", proxy+"\r\n")
				environment = nil
			}
			in.boot(StubV2(in.service.Origin, "prod", bootToken), "i-1", environment...)
			in.configure(etcdSpec)
			in.service.on("/start", admit(s, roster.Existing))
			for range 2 { // with Python, and then with curl
				out, err := in.try(environment, "/opt/muster/guard")
				equal(t, "the guard's failure after "+out, err, nil)
				in.remove("/bin/curl")
				in.link(testenv.Program(t, "curl", "curl"), "curl")
			}
			equal(t, "requests to the proxy for "+scheme, requests.Load(), want)
		}
	}
}

func TestATemporaryAddressIsNotTaken(t *testing.T) {
	const (
		fields  = etcdSpec + "networks: ['fd00::/64']"
		listing = `echo '2: eth0 inet6 fd00::77/64 scope global temporary dynamic'; echo '2: eth0 inet6 fd00::5/64 scope global mngtmpaddr'`
		setting = "/proc/sys/net/ipv6/conf/eth0/use_tempaddr"
	)
	in, s := booting(t, (*httptest.Server).Start, fields)
	in.script("/bin/ip", `case $* in *"to fd00::/64") `+listing+`;; esac`)
	in.boot(Loader(in.service.Origin, s), "i-1")
	equal(t, "the loader's address", in.service.askedOnce(t, "/cloud-config").Get("address"), "fd00::5")

	in.configure(fields)
	in.write("/var/lib/muster/address", "fd00::4\n")
	in.write(setting, "2\n")
	in.service.on("/start", admit(s, roster.Existing))
	in.run("guard")
	equal(t, "the guard's address", in.service.askedOnce(t, "/start").Get("address"), "fd00::5")
	equal(t, "use_tempaddr", in.read(setting), "1\n")
}

func TestACertificateErrorNamesTheClock(t *testing.T) {
	in, s := booting(t, (*httptest.Server).StartTLS, etcdSpec)
	wrong := Origin{URL: in.service.URL, CA: otherCA(t)}
	out, _ := in.consume(Loader(wrong, s), "i-1", "GIVE_UP=1")
	holds(t, out, "; the clock says ")

	in.configure(etcdSpec)
	in.script("/bin/curl", "echo 'curl: (60) SSL certificate problem: certificate is not yet valid'; exit 60")
	holds(t, in.run("checkin"), "not yet valid; the clock says 2")
}

func TestInstallKeepsOutOfAReadOnlyUsr(t *testing.T) {
	in := withCurl(t)
	in.remove("/bin/etcd")
	in.remove("/usr") // as good as read-only to the script, and unlike a mode it holds for root too
	archive, fields := release(in, "etcd")
	in.service.on("/start", admit(in.configure(fields), roster.New))
	in.service.on("/latest", reply(200, archive))
	in.run("guard")
	equal(t, "version", in.service.askedOnce(t, "/start").Get("version"), "3.7.4")
	equal(t, "it is in /opt/bin", in.has("/opt/bin/etcd"), true)
	equal(t, "there is a /usr", in.has("/usr"), false)
	holds(t, in.read("/etc/systemd/system/etcd.service"), ":/opt/bin:")
}

// Fedora's policy lets systemd start the programs of /usr/bin, and gives a file in /var/opt a label that it may not start.
func TestUnitsStartOnlyProgramsOfTheImage(t *testing.T) {
	commands := 0
	for _, fields := range []string{etcdSpec, consulSpec} {
		config, err := Ignition(origin, parse(t, fields+withTemplates("#!/bin/sh\ntrue\n")), founder())
		testenv.Must(t, err)
		for _, command := range regexp.MustCompile(`Exec[A-Za-z]+=[-+]?(\S+)`).FindAllStringSubmatch(allFiles(t, config), -1) {
			commands++
			equal(t, command[0]+" starts a program of the image", command[1] == "/usr/bin/env" || command[1] == "/bin/sh", true)
		}
	}
	equal(t, "enough commands were found", commands > 20, true)
}

func allFiles(t *testing.T, config []byte) string {
	part, err := ignition.Parse(budget.Offline.Start(), "config", string(config))
	testenv.Must(t, err)
	var all strings.Builder
	for _, read := range part.Files {
		all.WriteString(read() + "\n")
	}
	return all.String()
}
