package render

import (
	"testing"

	"github.com/muster-boot/muster/internal/roster"
)

func TestOnlyARefusedAddressIsGivenUp(t *testing.T) {
	for refusal, want := range map[string]string{"identity: not signed": "10.0.0.5", "address: 10.0.0.5 is not the connection's source": "10.9.0.1"} {
		in := withCurl(t)
		in.service.on("/start", reply(403, refusal), admit(in.configure(etcdSpec), roster.Existing))
		in.write("/addresses", "10.9.0.1 vpn\n10.0.0.5 10.0.0.0/24\n")
		in.run("guard")
		equal(t, "the address after "+refusal, in.service.asked("/start")[1].Get("address"), want)
	}
}
