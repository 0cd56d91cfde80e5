package server

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/dev/testenv"
)

func TestBootTokenAloneGivesNothingOfAMembers(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.2:0")
	testenv.Must(t, err)
	defer listener.Close()
	port := listener.Addr().(*net.TCPAddr).Port
	outside, err := net.Listen("tcp", fmt.Sprint("127.0.1.2:", port))
	testenv.Must(t, err)
	defer outside.Close()
	var dialled atomic.Bool
	go func() {
		if connection, err := outside.Accept(); err == nil {
			dialled.Store(true)
			connection.Close()
		}
	}()

	h := startHarness(t)
	h.declare(groupSpec + fmt.Sprintf("networks: [127.0.0.0/24]\ncheck: {tcp: %d}\nreplace_after: 0s\n", port))
	h.declare("name: other\nkind: group\nsize: 1")
	h.member("2")
	h.admin("GET /v1/clusters/prod/ready?need=quorum", "").is(http.StatusOK)

	// The caller is at 127.0.0.9, inside `networks`, and knows the member's address and id.
	const claim = "?wait=0&address=127.0.0.2&id=i-2"
	for _, route := range []string{"/cloud-config", "/ignition", "/start", "/facts", "/checkin"} {
		refused := http.StatusForbidden
		if route == ignitionRoute {
			refused = http.StatusServiceUnavailable
		}
		h.boot("9", route+claim).is(refused).lacks("MUSTER_", `"token"`)
		h.boot("9", route+claim+"&disk=guess&started=1&expires=0").lacks("MUSTER_", `"token"`)
		h.boot("9", route+"?address=127.0.1.2").is(refused, "outside")
		h.send("127.0.1.2", "GET "+prodBoot+route, "").is(refused, "outside")
		h.send("127.0.0.9", "GET "+prodBoot+route+claim, "", "X-Forwarded-For: 127.0.0.2").is(refused)
	}
	h.send("127.0.0.9", "GET /boot/other/"+testBootToken+"/cloud-config", "").is(http.StatusNotFound)

	status := parse[api.Cluster](h.admin("GET /v1/clusters/prod/ready?need=quorum", "").is(http.StatusOK))
	if len(status.Members) != 1 || status.Members[0].InstanceID != "i-2" || dialled.Load() {
		t.Errorf("the members are %+v, and an address outside was dialled: %t", status.Members, dialled.Load())
	}
	h.boot("2", "/facts?disk=d2").is(http.StatusOK)
}

func TestOnlyASeatedInstanceGetsACertificate(t *testing.T) {
	h := startHarness(t)
	h.declare(strings.Replace(etcdSpec, "tls: none", "networks: [127.0.0.0/24]", 1))
	_, rest, _ := strings.Cut(h.boot("2", "/cloud-config?disk=d2").is(http.StatusOK).body, "# 127.0.0.2 ")
	expires, _, _ := strings.Cut(rest, " ")
	h.boot("2", "/checkin?expires=0").is(http.StatusOK, "ok\n# 127.0.0.2 ", "END PRIVATE KEY")
	for from, query := range map[string]string{"2": "expires=" + expires, "3": "expires=0&disk=d2", "4": "expires=0", "5": "expires=0&address=127.0.0.2&disk=guess"} {
		h.boot(from, "/checkin?"+query).lacks("KEY")
	}
	if got := h.status().Members[0].CertificateExpires; fmt.Sprint(got.Unix()) != expires {
		t.Errorf("status shows the expiry %s", got)
	}
}

func TestBootTokensRotateWithOverlap(t *testing.T) {
	const next = "the-next-boot-token"
	h := startHarness(t)
	h.declare(groupSpec)
	h.member("2")
	h.admin("POST /v1/clusters/prod/boot-tokens", `{"boot_token": ""}`).is(http.StatusBadRequest, `"field":"boot_token"`)
	tokens := parse[api.Cluster](h.admin("POST /v1/clusters/prod/boot-tokens", `{"boot_token": "`+next+`"}`).is(http.StatusOK)).BootTokens
	if len(tokens) != 2 || fmt.Sprint(tokens[0].Current, tokens[0].Carriers, tokens[1].Current, tokens[1].Carriers) != "false [prod-0] true []" {
		t.Fatalf("the tokens are %+v", tokens)
	}
	h.admin("PUT /v1/clusters/prod", groupSpec).is(http.StatusOK, `"changed":false`, next)
	h.admin("GET /v1/clusters/prod/user-data", "").is(http.StatusOK, next)
	for _, route := range []string{"/loader", "/cloud-config", "/ignition"} {
		h.boot("2", route).is(http.StatusOK).lacks(next) // the holder of the old token must not learn the new
	}
	h.send("127.0.0.3", "GET /boot/prod/"+next+"/cloud-config", "").is(http.StatusOK, next)

	h.stop()
	h.start()
	const revoke = "DELETE /v1/clusters/prod/boot-tokens/"
	h.admin(revoke+"00000000", "").is(http.StatusNotFound)
	h.admin(revoke+tokens[1].ID+"?force=true", "").is(http.StatusConflict, "the current one")
	h.admin(revoke+tokens[0].ID, "").is(http.StatusConflict, "still carried by prod-0")
	h.boot("2", "/checkin").is(http.StatusOK)
	h.admin(revoke+tokens[0].ID+"?force=true", "").is(http.StatusNoContent)
	h.boot("2", "/checkin").is(http.StatusNotFound)
	h.admin("PUT /v1/clusters/prod", groupSpec).is(http.StatusConflict, "boot_token")
}

func TestManualAdmission(t *testing.T) {
	h := startHarness(t)
	h.declare(groupSpec + "admission: manual")
	const approve = "POST /v1/clusters/prod/approvals/"
	h.admin(approve+"i-2", "").is(http.StatusNotFound)
	h.boot("3", "/cloud-config?wait=0&id=i-2&disk=d3").is(http.StatusServiceUnavailable)
	h.boot("2", "/cloud-config?wait=0&id=i-2&disk=d2").is(http.StatusServiceUnavailable, "`muster approve prod 127.0.0.2`")
	h.admin(approve+"i-2", "").is(http.StatusConflict, "by its address")
	h.admin(approve+"127.0.0.2", "").is(http.StatusOK, `"instance_id":"i-2"`)

	// The approval is on disk, and is for that very machine.
	h.stop()
	h.start()
	h.boot("2", "/cloud-config?wait=0&id=i-2&disk=other").is(http.StatusServiceUnavailable, "must approve")
	h.boot("2", "/start?wait=0&id=i-2&disk=d2").is(http.StatusOK, "MUSTER_STATE=new")
	h.boot("2", "/start?wait=0&id=i-2&disk=other").is(http.StatusServiceUnavailable, "must approve")
	if waiting := h.status().Waiting; len(waiting) != 1 || !waiting[0].NeedsApproval {
		t.Errorf("waiting: %+v", waiting)
	}
}

// signer stands for one region of AWS. OpenSSL signs, in the streamed BER that is harder to read than DER.
type signer struct {
	t                *testing.T
	certificate, key string
}

func (s signer) openssl(input string, args ...string) []byte {
	command := exec.Command(testenv.Program(s.t, "openssl", "openssl"), args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.Output()
	if err != nil {
		s.t.Fatalf("openssl %v: %v", args, err)
	}
	return output
}

// newSigner gives every certificate the same issuer and serial number, by which a signature names its signer.
func newSigner(t *testing.T) signer {
	dir := t.TempDir()
	s := signer{t, filepath.Join(dir, "certificate"), filepath.Join(dir, "key")}
	s.openssl("", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/O=A region", "-set_serial", "1", "-out", s.certificate, "-keyout", s.key)
	return s
}

func (s signer) sign(account, id, address string, options ...string) []byte {
	document := fmt.Sprintf(`{"accountId": %q, "instanceId": %q, "privateIp": %q, "region": "eu-west-1"}`, account, id, address)
	return s.openssl(document, append(strings.Fields("smime -sign -binary -nodetach -stream -md sha256 -outform DER -signer"), append([]string{s.certificate, "-inkey", s.key}, options...)...)...)
}

func TestAWSAdmission(t *testing.T) {
	const account = "012345678901"
	region, forger := newSigner(t), newSigner(t)
	certificate, err := os.ReadFile(region.certificate)
	h := startHarness(t)
	h.must(err)
	h.declare(groupSpec + fmt.Sprintf("admission: aws\naws: {accounts: [%s], certificates: %q, metadata_url: 'http://127.0.0.1:9'}", account, certificate))
	ask := func(identity []byte) reply {
		form := url.Values{"id": {"i-2"}, "disk": {"d2"}, "identity": {base64.StdEncoding.EncodeToString(identity)}}
		return h.send("127.0.0.2", "POST "+prodBoot+"/cloud-config", form.Encode(), formType)
	}
	good := region.sign(account, "i-2", "127.0.0.2", "-nocerts")
	ask(nil).is(http.StatusForbidden, "identity: is required")
	ask(good[:len(good)/2]).is(http.StatusForbidden, "not a signed identity document")
	ask(forger.sign(account, "i-2", "127.0.0.2")).is(http.StatusForbidden, "not signed by any")
	ask([]byte(strings.Replace(string(region.sign(account, "i-7", "127.0.0.2")), `"i-7"`, `"i-2"`, 1))).is(http.StatusForbidden, "not signed by any")
	ask(region.sign("999999999999", "i-2", "127.0.0.2")).is(http.StatusForbidden, "aws.accounts")
	ask(region.sign(account, "i-7", "127.0.0.2")).is(http.StatusForbidden, `"i-7"`)
	ask(region.sign(account, "i-2", "127.0.0.7")).is(http.StatusForbidden, "at 127.0.0.7")
	h.isUntouched()

	ask(good).is(http.StatusOK)
	ask(nil).is(http.StatusOK) // once it has a seat, its disk is its proof
	h.boot("2", "/loader").is(http.StatusOK, `AWS_METADATA = "http://127.0.0.1:9"`)
	h.admin("GET /v1/clusters/prod/user-data?format=ignition", "").is(http.StatusBadRequest, "admission: aws")
}
