package render

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/template"
)

const (
	consulSpec = "kind: consul\ntls: none\n"
	gossipKey  = "dGhlIGdvc3NpcCBrZXkgb2YgdGhlIHJlbmRlciB0ZXN0"
)

func server(expect int) roster.Facts {
	f := founder()
	f.Gossip = roster.Gossip{RetryJoin: []string{"10.0.0.6:8301"}, Datacenter: "dc1", GossipKey: gossipKey}
	f.Node = roster.Node{NodeID: "the-id", NodeName: "prod-0-abc", BootstrapExpect: expect}
	return f
}

func TestConsulSettingsAreMergedAndStayText(t *testing.T) {
	answer := Start(parse(t, consulSpec+`settings:
  ports: {dns: 53, serf_wan: 8302}
  autopilot: {max_trailing_logs: 9}
  node_meta: {a: "x\"\n}"}`), server(3))
	equal(t, "it is JSON", json.Valid(answer), true)
	holds(t, string(answer), `"ports": {"dns":53,"http":8500,"serf_lan":8301,"serf_wan":8302,"server":8300}`, `"a":"x\"\n}"`,
		`"autopilot": {"cleanup_dead_servers":false,"max_trailing_logs":9}`, `"client_addr": "10.0.0.5 127.0.0.1"`)
}

func TestConsulGuardKeepsBootstrapExpectOffTheDisk(t *testing.T) {
	in := withCurl(t)
	in.script("/bin/consul", "echo 'Consul v1.21.4+ent'; echo 'Revision 1'")
	s := in.configure(consulSpec + `settings: {node_meta: {z: ',"muster-seat":"other"'}}`)
	founding, joining := Start(s, server(3)), Start(s, server(0))
	in.service.on("/start", reply(200, founding[:len(founding)-2]), reply(200, founding))
	holds(t, in.run("guard"), "cut short", "starting as prod-0, state new")
	equal(t, "version", in.service.asked("/start")[1].Get("version"), "1.21.4")
	equal(t, "the settings on disk", in.read("/etc/muster/consul.json"), string(joining))
	equal(t, "what is kept for one start", in.read("/run/muster/consul.env"), "MUSTER_FOUNDING=-bootstrap-expect=3\n")
	equal(t, "formation", in.read("/var/lib/muster/formation"), founder().Token+"\n")

	in.write("/var/lib/consul/raft/raft.db", "")
	in.write("/var/lib/consul/serf/local.keyring", "")
	in.run("guard")
	equal(t, "requests with data", len(in.service.asked("/start")), 0)
	equal(t, "an old answer is left", in.has("/run/muster/consul.env"), false)

	in.remove("/var/lib/consul/raft")
	in.service.on("/start", reply(200, founding), reply(200, joining))
	holds(t, in.run("guard"), "unfit", "state existing")
	equal(t, "it founds again", in.has("/run/muster/consul.env"), false)
	equal(t, "the old gossip state is set aside", in.has("/var/lib/consul/member.*/serf") && !in.has("/var/lib/consul/serf"), true)
}

func TestConsulConfigHasNoBootstrapExpectAndItsPreviewNoSecret(t *testing.T) {
	const token = "the-acl-token-of-the-test"
	s := parse(t, consulSpec+"auth: {token: "+token+"}\ndepends_on: [other]\ntemplates:\n- name: a\n  content: |\n"+
		"    #!/bin/sh\n    echo ${muster.bootstrap_expect} ${join(\",\", muster.retry_join)} ${upper(muster.gossip_key)} ${upper(muster.dependencies.other.gossip_key)}\n")
	f := server(3)
	f.Dependencies = map[string]roster.Dependency{"other": {Gossip: f.Gossip}}
	config, err := CloudConfig(origin, s, f)
	equal(t, "the error", err, nil)
	holds(t, string(config), gossipKey, token, "echo 3 10.0.0.6:8301 "+strings.ToUpper(gossipKey))
	lacks(t, string(config), `"bootstrap_expect": 3`)

	preview, _, err := Preview(origin, s, nil, f, template.CloudConfig)
	equal(t, "the preview's error", err, nil)
	holds(t, string(preview), "echo 3 10.0.0.6:8301 (SECRET) (SECRET)")
	lacks(t, string(preview), gossipKey)
	lacks(t, string(preview), token)
}

// Consul 1.7 must take the settings, and the Consul of `make versions` must not listen.
func TestRealConsulOpensNoGRPCPortUnasked(t *testing.T) {
	consul := testenv.Consul(t)
	in := withCurl(t)
	in.link(consul, "consul")
	client, peer := testenv.FreePorts(t)
	gossip, _ := testenv.FreePorts(t)
	ports := fmt.Sprintf("ports: {client: %d, peer: %d, gossip: %d}\n", client, peer, gossip)
	s, f := in.configure(consulSpec+ports+"settings: {disable_update_check: true, ports: {dns: -1}}"), server(0)
	f.Address, f.RetryJoin, f.NodeID, f.GossipKey = netip.MustParseAddr("127.0.0.1"), nil, "11111111-2222-3333-4444-555555555555", strings.Repeat("A", 43)+"="
	in.service.on("/start", reply(200, Start(s, f)))
	in.run("guard")

	agent := exec.CommandContext(t.Context(), consul, "agent", "-config-dir="+in.root+"/etc/muster/consul.d", "-config-file="+in.root+"/etc/muster/consul.json")
	machine.DieWithParent(agent)
	in.must(agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	var self struct {
		DebugConfig struct{ GRPCTLSAddrs []string }
	}
	testenv.Eventually(t, time.Minute, func() error {
		response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/v1/agent/self", s.Ports.Client))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return json.NewDecoder(response.Body).Decode(&self)
	})
	equal(t, "where it listens for gRPC", fmt.Sprint(self.DebugConfig.GRPCTLSAddrs), "[]")
}

func TestGRPCSettingFollowsTheInstalledConsul(t *testing.T) {
	in := withCurl(t)
	in.service.on("/start", reply(200, Start(in.configure(consulSpec), server(0))))
	for _, c := range []struct {
		version string
		closed  bool
	}{{"1.14.0", true}, {"1.13.9", false}, {"2.0.1", true}, {"1.7.3", false}} {
		in.script("/bin/consul", "echo Consul v"+c.version)
		in.run("guard")
		equal(t, "grpc_tls is set for "+c.version, strings.Contains(in.read("/etc/muster/consul.d/00-muster.json"), `"grpc_tls": -1`), c.closed)
	}
}
