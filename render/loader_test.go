package render

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/auth/pki"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/spec"
)

const instanceDir = "/var/lib/cloud/instances/i-1/"

// consume runs userData as a part-handler, with the guest root's cloud-init and PyYAML to import.
func (in *instance) consume(userData []byte, id string, env ...string) (string, error) {
	libraries := testenv.Cached(in.T, "guest-root/usr/lib/python3/dist-packages", "install debootstrap, then run `make guest-root`")
	in.write("/user-data", in.moved(string(userData)))
	return in.try(append(env, "PYTHONPATH="+libraries), "/bin/python3", "-B", "testdata/cloud_init.py", in.root+"/user-data", id)
}

func (in *instance) boot(userData []byte, id string, env ...string) string {
	in.Helper()
	out, err := in.consume(userData, id, env...)
	if err != nil {
		in.Fatalf("%v\n%s", err, out)
	}
	return out
}

// booting returns an instance whose service answers the loader's routes at once.
func booting(t *testing.T, start func(*httptest.Server), fields string) (*instance, *spec.Spec) {
	in, s := newInstance(t, newMock(t, start), "python"), parse(t, fields)
	in.service.on("/loader", reply(200, in.moved(string(Loader(in.service.Origin, s)))))
	in.service.on("/cloud-config", reply(200, cloudConfig(t, in.service.Origin, s)))
	return in, s
}

func otherCA(t *testing.T) string { return pki.NewAuthority(t.Name(), time.Now()).Certificate }

func TestStubAndLoaderAskUntilAnsweredWhole(t *testing.T) {
	in, s := booting(t, (*httptest.Server).Start, etcdSpec)
	loader, whole := in.moved(string(Loader(in.service.Origin, s))), cloudConfig(t, in.service.Origin, s)
	in.service.on("/loader", hangUp, http.NotFound, reply(200, loader[:500]), reply(200, loader))
	in.service.on("/cloud-config", hangUp, echoURL, reply(503, "2 of 3 founders have arrived\n"), reply(200, whole[:500]), cutShort(whole),
		reply(200, "<html>\n#end\n"), reply(200, "#cloud-config\n[\n#end\n"), reply(200, whole))
	stub := Stub(in.service.Origin, "prod", bootToken)
	const others = "OTHER_PARTS={runcmd: [[mine]], write_files: [{path: /mine}]}"

	holds(t, in.boot(stub, "i-1", others, "ZONE=eu-1a"), "waiting for the loader: HTTP Error 404", "2 of 3 founders have arrived")
	holds(t, in.read("/dev/console"), "2 of 3 founders have arrived")
	forms := in.service.asked("/cloud-config")
	equal(t, "requests", len(forms), 8)
	for _, form := range forms {
		equal(t, "form", form.Encode(), "address=127.0.0.1&disk="+strings.TrimSpace(in.read("/var/lib/muster/disk"))+"&hostname=own&id=i-1&wait=10&zone=eu-1a")
	}
	merged := in.read(instanceDir + "cloud-config.txt")
	got, own := decode(t, []byte(merged)), decode(t, whole)
	equal(t, "runcmd", fmt.Sprint(got.Runcmd), fmt.Sprint(append([][]string{{"mine"}}, own.Runcmd...)))
	equal(t, "files", fmt.Sprint(got.Files[1:]), fmt.Sprint(own.Files))
	for _, name := range []string{"muster-loader.py", "muster-config.yaml", "muster-disk", "cloud-config.txt"} {
		equal(t, "mode of "+name, in.mode(instanceDir+name), 0o600)
	}

	in.service.asked("/loader")
	in.write("/var/lib/muster/disk", "made by a check-in\n")
	in.boot(stub, "i-1", others)
	equal(t, "requests at a reboot", len(in.service.asked("/loader"))+len(in.service.asked("/cloud-config")), 0)
	equal(t, "config after a reboot", in.read(instanceDir+"cloud-config.txt"), merged)
	equal(t, "disk after a reboot", in.read("/var/lib/muster/disk"), "made by a check-in\n")
}

func TestDiskLastsAsLongAsTheInstanceID(t *testing.T) {
	in, s := booting(t, (*httptest.Server).Start, etcdSpec)
	loader := Loader(in.service.Origin, s)
	in.service.on("/cloud-config", reply(503, "not yet"), reply(200, cloudConfig(t, in.service.Origin, s)))
	_, err := in.consume(loader, "i-1", "GIVE_UP=1")
	equal(t, "the first boot was cut off", err != nil, true)
	in.boot(loader, "i-1")
	in.write("/var/lib/muster/started", "1")
	in.boot(loader, "i-2")

	forms := in.service.asked("/cloud-config")
	equal(t, "disk at the second try", forms[1].Get("disk"), forms[0].Get("disk"))
	lacks(t, forms[2].Get("disk"), forms[0].Get("disk"))
	equal(t, "disk on file", in.read("/var/lib/muster/disk"), forms[2].Get("disk")+"\n")
	equal(t, "the old state is left", in.has("/var/lib/muster/started"), false)
}

func TestLoaderFollowsNetworksWhileItWaits(t *testing.T) {
	in, _ := booting(t, (*httptest.Server).Start, etcdSpec+"networks: [10.2.0.0/24, 10.1.0.0/24, 10.0.0.0/24]")
	in.write("/addresses", "10.0.0.5 10.0.0.0/24\n10.1.0.5 10.1.0.0/24\n")
	mistaken := Loader(in.service.Origin, parse(t, etcdSpec+"networks: [10.7.0.0/24]"))
	holds(t, in.boot(mistaken, "i-1"), "no address inside 10.7.0.0/24")
	equal(t, "address", in.service.askedOnce(t, "/cloud-config").Get("address"), "10.1.0.5")
}

func TestLoaderSendsOnlyWhatWouldPass(t *testing.T) {
	in, s := booting(t, (*httptest.Server).Start, etcdSpec)
	in.boot(Loader(in.service.Origin, s), "/vms/my vm", "NAME=bad name", "ZONE=West Europe")
	form := in.service.askedOnce(t, "/cloud-config")
	equal(t, "id, hostname and zone", form.Get("id")+form.Get("hostname")+form.Get("zone"), "vms-my-vm")
}

func TestStubAndLoaderTrustOnlyThePinnedCA(t *testing.T) {
	in, s := booting(t, (*httptest.Server).StartTLS, etcdSpec)
	wrong := Origin{URL: in.service.URL, CA: otherCA(t)}
	for _, userData := range [][]byte{Stub(wrong, "prod", bootToken), Loader(wrong, s)} {
		out, _ := in.consume(userData, "i-1", "GIVE_UP=1")
		holds(t, out, "CERTIFICATE_VERIFY_FAILED")
	}
	in.boot(Stub(in.service.Origin, "prod", bootToken), "i-1")
	in.service.askedOnce(t, "/loader")
	in.service.askedOnce(t, "/cloud-config")
}
