package render

import (
	"fmt"
	"net/netip"
	"os"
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
// The files of stub, include and ignition are what the release daf3a82 wrote.
func TestUserDataIsFrozen(t *testing.T) {
	const ca = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"
	for _, format := range []string{"stub", "stub-v2", "include", "ignition"} {
		for ending, origins := range map[string][]Origin{
			"":    {origin, {URL: origin.URL + "//"}},
			"-ca": {{URL: origin.URL, CA: ca}, {URL: origin.URL, CA: `subject="""\` + "\n" + ca + "\n-----BEGIN PRIVATE KEY-----\n"}},
		} {
			golden, err := os.ReadFile("testdata/user-data/" + format + ending)
			testenv.Must(t, err)
			equal(t, format+ending+" is under 2 KB", len(golden) < 2000, true)
			for _, o := range origins {
				equal(t, fmt.Sprintf("%s for %+v", format, o), string(UserData(format)(o, "prod", bootToken)), string(golden))
			}
		}
	}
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
		always = "boot.env address config formation seat index lib fetch.py checkin muster-checkin.service muster-checkin.timer "
		guard  = "facts.env etcd.env guard setup install order salvage ~muster-guard.conf "
	)
	for _, c := range []struct{ fields, files, hostname, packages string }{
		{groupSpec, "", "prod-0", ""},
		{groupSpec + "member_name: ${hostname}", "", "", ""},
		{etcdSpec + "service: none", "facts.env", "prod-0", ""},
		{etcdSpec + "service: guard", guard, "prod-0", ""},
		{etcdSpec + "install: {package: 'no'}", guard + "etcd.service", "prod-0", "no"},
		{etcdSpec + "install: {url: 'http://a/b', sha256: " + strings.Repeat("a", 64) + "}", guard + "etcd.service", "prod-0", ""},
	} {
		text := cloudConfig(t, origin, parse(t, c.fields))
		equal(t, "framed", strings.HasPrefix(string(text), "#cloud-config\n") && strings.HasSuffix(string(text), "\n#end\n"), true)
		equal(t, fmt.Sprintf("%d bytes are under 36 KiB", len(text)), len(text) < 36<<10, true)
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
		equal(t, "holds the distribution's unit", strings.Contains(got.Bootcmd[0], "muster-hold.conf"), guarded)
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
	args := slices.Concat([]string{"-s", "sh", "-x", "-P", "guest", "../internal/dev/machine/stand-ins.sh"}, scripts, ofKinds)
	testenv.Run(t, exec.Command(testenv.Program(t, "shellcheck", "shellcheck"), args...))
}
