package render

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/muster-boot/muster/internal/dev/machine"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/snapshot"
	"github.com/muster-boot/muster/internal/spec"
)

// soleFounder is on loopback, so that a real etcd can start from its answer.
func soleFounder(s *spec.Spec, state roster.State, snapshot []byte) []byte {
	f := founder()
	f.Address, f.State = netip.MustParseAddr("127.0.0.1"), state
	f.InitialCluster = f.Name + "=" + s.PeerURL(f.Address)
	if snapshot != nil {
		f.Restore = fmt.Sprintf("%x", sha256.Sum256(snapshot))
	}
	return Start(s, f)
}

func TestGuardThatCannotRestoreLetsNothingStart(t *testing.T) {
	withEachClient(t, func(in *instance) {
		s, whole := in.configure(etcdSpec), []byte("the snapshot")
		in.service.on("/start", reply(200, soleFounder(s, roster.Existing, whole)))
		fails := func(why string) {
			in.Helper()
			out, err := in.try(nil, "/opt/muster/guard")
			holds(in.T, out, "waiting to restore: "+why)
			equal(in.T, "the guard passes", err == nil, false)
			equal(in.T, "something is left to start from", in.has("/var/lib/etcd/*") || in.has("/run/muster/etcd.env"), false)
		}
		fails("neither etcdutl nor etcdctl is installed")

		// As the etcdctl of 3.6 does, which has no restore and prints its help.
		in.script("/bin/etcdctl", ":")
		in.service.on("/snapshot", cutShort(whole), echoURL, reply(200, "another"), reply(200, whole))
		fails("the download failed")
		fails("the service answers 502")
		fails("the snapshot's SHA-256 is wrong")
		fails("etcdctl wrote no raft log")
		in.script("/bin/etcdutl", `mkdir -p "$5/member/wal"; : >"$5/member/wal/0.wal"; echo 'no space left' >&2; exit 1`)
		fails("etcdutl failed: no space left")
	})
}

// withEtcd runs the real daemon on the settings that the guard has left, as the unit would.
func (in *instance) withEtcd(program string, use func(context.Context, *clientv3.Client)) {
	ctx, cancel := context.WithTimeout(in.Context(), 2*time.Minute)
	daemon := exec.CommandContext(ctx, program)
	for _, path := range []string{"/etc/muster/etcd.env", "/run/muster/etcd.env"} {
		daemon.Env = append(daemon.Env, strings.Fields(in.moved(in.read(path)))...)
	}
	machine.DieWithParent(daemon)
	in.must(daemon.Start())
	defer func() { cancel(); _ = daemon.Wait() }()
	client, err := clientv3.New(clientv3.Config{
		Endpoints: []string{machine.ParseSettings(in.read("/etc/muster/etcd.env"))["ETCD_ADVERTISE_CLIENT_URLS"]}, Logger: zap.NewNop(),
	})
	in.must(err)
	defer client.Close()
	use(ctx, client)
}

func TestGuardRestoresARealSnapshot(t *testing.T) {
	for version, tool := range map[string]string{"3.4": "etcdctl", "3.7": "etcdutl"} {
		t.Run(version, func(t *testing.T) {
			var etcd string
			if version == "3.4" {
				etcd = testenv.GuestRoot(t) + "/usr/bin/etcd"
			} else {
				etcd = testenv.Cached(t, "bin/etcd-3.7", "run `make tools`")
			}
			fields := func() string {
				client, peer := testenv.FreePorts(t)
				return etcdSpec + fmt.Sprintf("ports: {client: %d, peer: %d}\n", client, peer)
			}
			lost, folder := withCurl(t), snapshot.Folder{Path: t.TempDir()}
			s := lost.configure(fields())
			lost.service.on("/start", reply(200, soleFounder(s, roster.New, nil)))
			lost.run("guard")
			var taken snapshot.Info
			lost.withEtcd(etcd, func(ctx context.Context, client *clientv3.Client) {
				_, err := client.Put(ctx, "kept", "safe")
				lost.must(err)
				stream, err := client.SnapshotWithVersion(ctx)
				lost.must(err)
				taken, err = folder.Save(s, snapshot.Manual, time.Now(), func(w io.Writer) error {
					_, err := io.Copy(w, stream.Snapshot)
					return err
				})
				lost.must(err)
			})
			now := time.Now()
			from, err := folder.Prepare(t.Context(), s, taken.ID, now)
			lost.must(err)
			prepared, err := os.ReadFile(folder.Path + "/prod/restore-" + from.SHA256)
			lost.must(err)

			in := withCurl(t)
			in.link(testenv.Etcdutl(t, version), tool)
			s = in.configure(fields())
			in.write("/var/lib/muster/answered", "1\n")
			in.write("/var/lib/etcd/member/snap/db", "what a failed start leaves")
			in.service.on("/start", reply(200, soleFounder(s, roster.Existing, prepared)))
			in.service.on("/snapshot", reply(200, prepared))
			holds(t, in.run("guard"), "the snapshot is restored")
			equal(t, "the disk that fetched it", in.service.askedOnce(t, "/snapshot").Get("disk")+"\n", in.read("/var/lib/muster/disk"))
			equal(t, "started is marked", in.has("/var/lib/muster/started"), true)
			in.withEtcd(etcd, func(ctx context.Context, client *clientv3.Client) {
				got, err := client.Get(ctx, "", clientv3.WithFromKey())
				in.must(err)
				equal(t, "the keys", len(got.Kvs), 1)
				equal(t, "the value", string(got.Kvs[0].Value), "safe")
				equal(t, "the revision", got.Header.Revision, now.UnixMicro())
			})
		})
	}
}
