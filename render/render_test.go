package render

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/kind/driver"
)

var origin = Origin{URL: "https://muster.example:7480"}

// If this fails, undo the change: new bytes in user_data replace every user's machines.
func TestStubIsFrozen(t *testing.T) {
	const ca = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"
	sum := func(o Origin) string { return fmt.Sprintf("%x", sha256.Sum256(Stub(o, "prod", bootToken))) }
	const (
		plain  = "7b8fb3b1adb63c19a934262eec6152df4c9aefd3ce5a6847161a1021be653ee0"
		pinned = "9a9098cb94ae2c0c88f9c3e9b7fa8b00212bc3d05cd3868c78f5d1954506ab62"
	)
	equal(t, "the stub", sum(origin), plain)
	equal(t, "with trailing slashes", sum(Origin{URL: origin.URL + "//"}), plain)
	equal(t, "with a CA", sum(Origin{URL: origin.URL, CA: ca}), pinned)
	equal(t, "with text around the CA", sum(Origin{URL: origin.URL, CA: `subject="""\` + "\n" + ca + "\n-----BEGIN PRIVATE KEY-----\n"}), pinned)
	equal(t, "the two-line form", string(Include(Origin{URL: origin.URL + "/"}, "prod", bootToken)),
		"#include-once\nhttps://muster.example:7480/boot/prod/"+bootToken+"/loader\n")
}

func TestCAWithNoCertificateIsNotNoCA(t *testing.T) {
	lacks(t, string(Stub(Origin{URL: origin.URL, CA: "/path/to/ca.pem"}, "prod", bootToken)), `CA=""""""`)
}

func TestCheckURL(t *testing.T) {
	for _, url := range []string{"http://a", "https://muster.example:7480/", "http://10.0.0.1:1/a/b.c~/", "http://[fd00::1]:7480"} {
		equal(t, url, CheckURL(url), nil)
	}
	for _, url := range []string{
		"", "a:7480", "ftp://a", "http://", "http://a:", "http://a:0", "http://a:65536", "http://u:p@a", "http://a?b", "http://a#b",
		"http://a/..", "http://a//b", "http://a/%20", `http://a/"`, "http://a/'", "http://a/${url}", `http://a\`, "http://a b", "http://a\n",
		"http://[10.0.0.1]", "http://[:::]", "http://[fe80::1%eth0]", "http://é", "http://a/" + strings.Repeat("b", maxURL),
	} {
		if CheckURL(url) == nil {
			t.Errorf("%q passes", url)
		}
	}
}

func TestStart(t *testing.T) {
	s := parse(t, etcdSpec+"settings: {log-level: warn, cors: '*', heartbeat-interval: 50}")
	equal(t, "etcd", string(Start(s, founder())), `ETCD_NAME=prod-0
ETCD_DATA_DIR=/var/lib/etcd
ETCD_LISTEN_CLIENT_URLS=http://10.0.0.5:2379,http://127.0.0.1:2379
ETCD_ADVERTISE_CLIENT_URLS=http://10.0.0.5:2379
ETCD_LISTEN_PEER_URLS=http://10.0.0.5:2380
ETCD_INITIAL_ADVERTISE_PEER_URLS=http://10.0.0.5:2380
ETCD_CORS='*'
ETCD_HEARTBEAT_INTERVAL=50
ETCD_LOG_LEVEL=warn
ETCD_INITIAL_CLUSTER=prod-0=http://10.0.0.5:2380,prod-1=http://10.0.0.6:2380
ETCD_INITIAL_CLUSTER_TOKEN=formation1
ETCD_INITIAL_CLUSTER_STATE=new
`)
	equal(t, "group", string(Start(parse(t, groupSpec), founder())), "MUSTER_NAME=prod-0\nMUSTER_INDEX=0\nMUSTER_CLUSTER_TOKEN=formation1\nMUSTER_STATE=new\n")

	f := founder()
	f.Address = netip.MustParseAddr("127.0.0.2")
	holds(t, string(Start(s, f)), "ETCD_LISTEN_CLIENT_URLS=http://127.0.0.2:2379\n")
}

func TestValuesStayTextInShell(t *testing.T) {
	for _, value := range []string{"", "plain", "a b", "~", `a$(echo b)"\c`, "a'; echo 'b", "a\nb", "a#b;c"} {
		var e driver.Env
		e.Set("V", value)
		out, err := exec.Command("sh", "-c", e.String()+`printf %s "$V"`).Output()
		equal(t, "error", err, nil)
		equal(t, "value", string(out), value)
	}
}

func TestContentStaysTextInYAML(t *testing.T) {
	for _, content := range []string{"", "\n", "no", "a\n\nb\n", " a\nb\n", "\ta\n", "a\n\tb\n", "a\n\n", "a \n", "a\r\n", "a\n---\n#end\n", "\x7f\u0085é😀\n"} {
		got := decode(t, encodeCloudConfig(part{files: []file{{"/a", 0o600, content}}}))
		equal(t, "content", got.Files[0].Content, content)
	}
}

func TestCloudConfigHoldsOnlyWhatTheSpecNeeds(t *testing.T) {
	const (
		always = "boot.env address formation seat index lib fetch.py checkin muster-checkin.service muster-checkin.timer "
		guard  = "facts.env etcd.env guard setup ~muster-guard.conf "
	)
	for _, c := range []struct{ fields, files, hostname, packages string }{
		{groupSpec, "", "prod-0", ""},
		{groupSpec + "member_name: ${hostname}", "", "", ""},
		{etcdSpec + "service: none", "facts.env", "prod-0", ""},
		{etcdSpec + "service: guard", guard, "prod-0", ""},
		{etcdSpec + "install: {package: 'no'}", guard + "etcd.service", "prod-0", "no"},
		{etcdSpec + "install: {url: 'http://a/b', sha256: " + strings.Repeat("a", 64) + "}", guard + "etcd.service install", "prod-0", ""},
	} {
		text := cloudConfig(t, origin, parse(t, c.fields))
		equal(t, "framed", strings.HasPrefix(string(text), "#cloud-config\n") && strings.HasSuffix(string(text), "\n#end\n"), true)
		equal(t, fmt.Sprintf("%d bytes are under 26 KiB", len(text)), len(text) < 26<<10, true)
		got := decode(t, text)
		var names []string
		for _, f := range got.Files {
			names = append(names, path.Base(f.Path))
			if strings.Contains(f.Content, bootToken) {
				equal(t, "the file with the boot token", f.Path+" "+f.Permissions, "/etc/muster/boot.env 0600")
			}
		}
		slices.Sort(names)
		equal(t, "files", fmt.Sprint(names), fmt.Sprint(slices.Sorted(strings.FieldsSeq(always+c.files))))
		equal(t, "hostname", got.Hostname, c.hostname)
		equal(t, "packages", strings.Join(got.Packages, " "), c.packages)
		guarded := slices.Contains(names, "guard")
		equal(t, "holds the distribution's unit", len(got.Bootcmd) > 0, guarded)
		equal(t, "ends with setup", got.Runcmd[len(got.Runcmd)-1][0] == "/opt/muster/setup", guarded)
	}
}

func TestCloudConfigRefusesWhatIsNotSafe(t *testing.T) {
	s, untokened, named := parse(t, etcdSpec), parse(t, etcdSpec), founder()
	untokened.BootToken, named.Name = "", "a b"
	_, badURL := CloudConfig(Origin{URL: `http://a/"`}, s, founder())
	_, badToken := CloudConfig(origin, untokened, founder())
	_, badName := CloudConfig(origin, s, named)
	holds(t, fmt.Sprint(badURL, badToken, badName), "URL must", "boot_token must", "not a host name")
}

func TestShellcheck(t *testing.T) {
	scripts, _ := filepath.Glob("guest/*.sh")
	ofKinds, _ := filepath.Glob("../internal/kind/*/*.sh")
	args := slices.Concat([]string{"-s", "sh", "-x", "-P", "guest"}, scripts, ofKinds)
	testenv.Run(t, exec.Command(testenv.Program(t, "shellcheck", "shellcheck"), args...))
}
