package server

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
)

// fromTheToken makes passwords of the formation's token, as a group's templates do. In zone b it fails, with the token in the fault.
const fromTheToken = `bind: {token: muster.token}
templates:
- content: |
    #!/bin/sh
    echo derived=${sha512(muster.token)} derived=${strrev(token)} derived=${base64gzip(jsonencode(muster))}
- content: |
    #cloud-config
    %{ if muster.zone == "b" }write_files: [{path: /a, content: a, encoding: ${token}}]
    runcmd: [*${token}]%{ endif }
- content: |
    #cloud-config
    %{ if muster.zone == "c" }write_files: [{path: /a, content: a, ${token}: 1, permissions: x${token}, encoding: ${token}}]%{ endif }
`

// Whoever has the formation's token passes for one of its instances at check-in.
func TestFormationTokenReachesNoReader(t *testing.T) {
	raft := "name: prod\nsize: 1\nmax_size: 3\ntls: none\nports: {client: 9, peer: 19}\nfound_after: 0s\nboot_token: " + testBootToken
	for kind, spec := range map[string]string{"etcd": raft + "\nkind: etcd\n", "consul": raft + "\nkind: consul\n", "group": groupSpec} {
		t.Run(kind, func(t *testing.T) {
			h := startHarness(t)
			reader := h.token("reader", "read-only")
			h.declare(spec)
			h.declare(spec + fromTheToken)
			config := h.boot("2", "/cloud-config?id=i-2&disk=d2").is(http.StatusOK).body
			token := parse[roster.Facts](h.boot("2", "/facts?id=i-2&disk=d2").is(http.StatusOK)).Token
			h.boot("2", "/checkin?id=i-2&disk=d2&formation="+token)
			h.boot("3", "/cloud-config?id=i-3&disk=d3&zone=b&wait=0")
			h.boot("4", "/cloud-config?id=i-4&disk=d4&zone=c&wait=0")
			h.boot("5", "/checkin?id=i-5&disk=d5&formation="+token)

			secrets := spellings(token)
			for _, derived := range regexp.MustCompile(`derived=(\S+)`).FindAllStringSubmatch(config, -1) {
				secrets = append(secrets, derived[1])
			}
			testenv.Equal(t, "the values that the template derived", len(secrets)-len(spellings(token)), 3)
			for asked, answer := range h.everyAnswer(reader, spec+fromTheToken) {
				for _, secret := range secrets {
					if strings.Contains(strings.ToLower(answer), strings.ToLower(secret)) {
						t.Errorf("%s shows %.40s, which stands for the token %s", asked, secret, token)
					}
				}
			}
			h.admin("GET /v1/clusters/prod/members/prod-0/cloud-config", "").is(http.StatusOK, token)
		})
	}
}

// spellings include the middle of the token's base64 at each of the three offsets that it may have in a file.
func spellings(token string) []string {
	list := []string{token, hex.EncodeToString([]byte(token))}
	for offset := range 3 {
		list = append(list, base64.StdEncoding.EncodeToString([]byte(token[offset:offset+15])))
	}
	return list
}

// everyAnswer calls each operation of the API on prod, in each form that has an answer of its own.
func (h *harness) everyAnswer(header, body string) map[string]string {
	answers := map[string]string{}
	document, _ := description()
	for pattern, item := range document.Paths.Map() {
		path := strings.NewReplacer("{name}", "prod", "{member}", "prod-0", "{", "", "}", "").Replace(pattern)
		for method := range item.Operations() {
			for _, query := range []string{"", "?format=ignition", "?dry_run=true", "?wait=x"} {
				got := h.send("127.0.0.1", method+" "+path+query, body, header)
				answers[got.asked] = fmt.Sprint(got.header) + got.body
			}
		}
	}
	return answers
}
