package server

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/muster-boot/muster/internal/dev/storetest"
	"github.com/muster-boot/muster/internal/dev/testenv"
	"github.com/muster-boot/muster/store"
)

var addSample = flag.Bool("add-sample", false, "write the sample of the present format, which must have none yet")

// sample is one store in each of its forms, with what the release that wrote it answered from it.
type sample struct {
	Bolt, Backup []byte
	Journal      map[string][]byte
	Answers      map[string]string
	Reader       string // the header of a stored API token
}

// sampleRoutes names the fields of each answer that come from the store alone; with none, all do.
var sampleRoutes = map[string]string{
	"GET /v1/tokens":                             "",
	"GET /v1/events":                             "",
	"GET /v1/clusters/prod":                      "spec revision formation leases boot_tokens vacant_seats",
	"GET /v1/clusters/prod/events":               "",
	"GET /v1/clusters/prod/revisions":            "",
	"GET /v1/clusters/prod/user-data":            "",
	"GET /v1/clusters/main":                      "spec revision formation",
	"POST /v1/clusters/main/ca-export":           "",
	"GET " + prodBoot + "/facts" + firstMember:   "",
	"GET /boot/main/" + testBootToken + "/facts": "name index token peers", // a restored store withholds `new`
}

const firstMember = "?id=i-1&disk=d1"

func samplePath(format int) string { return fmt.Sprintf("testdata/formats/%d.json.gz", format) }

func TestEveryFormatOpensWhole(t *testing.T) {
	etcd := storetest.Start(t, "etcd")
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{etcd.Endpoint()}})
	testenv.Must(t, err)
	defer client.Close()
	if *addSample {
		writeSample(t, etcd, client)
	}
	for format := 1; format <= store.FormatVersion; format++ {
		kept := readSample(t, format)
		for form, put := range map[string]func(*Config) error{
			"bbolt":  func(c *Config) error { return os.WriteFile(filepath.Join(c.DataDir, "muster.db"), kept.Bolt, 0o600) },
			"backup": func(c *Config) error { _, err := RestoreBackup(t.Context(), *c, kept.Backup); return err },
			"journal": func(c *Config) error {
				prefix := fmt.Sprint("format-", format)
				c.Store = etcd.URL(prefix, "ttl=2m")
				for key, value := range kept.Journal {
					if _, err := client.Put(t.Context(), prefix+key, string(value)); err != nil {
						return err
					}
				}
				return nil
			},
		} {
			t.Run(fmt.Sprint(format, "/", form), func(t *testing.T) {
				h := startHarness(t, withKey, func(c *Config) {
					testenv.Must(t, put(c))
				})
				h.awaitOK(h.readiness)
				h.answersAs(kept)
			})
		}
	}
}

func (h *harness) answersAs(kept sample) {
	h.send("127.0.0.1", "GET /v1/whoami", "", kept.Reader).is(http.StatusOK, "reader")
	for route, then := range kept.Answers {
		now := h.admin(route, "").is(http.StatusOK).body
		if lost := testenv.Lost(then, now); lost != "" {
			h.t.Errorf("%s has lost %s:\nthen %s\nnow  %s", route, lost, then, now)
		}
	}
	// Secrets read as a mask everywhere else.
	h.boot("1", "/cloud-config"+firstMember).is(http.StatusOK, "the-kept-secret")
	h.boot("3", "/cloud-config?id=i-3&disk=d3").is(http.StatusGone, "retired")
}

func readSample(t *testing.T, format int) (kept sample) {
	packed, err := os.ReadFile(samplePath(format))
	if err != nil {
		t.Fatalf("%v; for a new format, run this test once with -add-sample", err)
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(reader).Decode(&kept)
	}
	testenv.Must(t, err)
	return kept
}

func writeSample(t *testing.T, etcd *storetest.Server, client *clientv3.Client) {
	h := startHarness(t, withKey, func(c *Config) { c.Store = etcd.URL("sample", "ttl=2m") })
	h.awaitOK(h.readiness)
	kept := sample{Reader: h.fillForSample(), Answers: map[string]string{}, Journal: map[string][]byte{}}
	for route, fields := range sampleRoutes {
		kept.Answers[route] = only(h.admin(route, "").is(http.StatusOK), strings.Fields(fields))
	}
	kept.Backup = h.backup()
	h.stop()

	journal, err := client.Get(t.Context(), "sample/journal/", clientv3.WithPrefix())
	h.must(err)
	for _, pair := range journal.Kvs {
		kept.Journal[strings.TrimPrefix(string(pair.Key), "sample")] = pair.Value
	}
	h.config.Store = ""
	_, err = RestoreBackup(t.Context(), h.config, kept.Backup)
	h.must(err)
	kept.Bolt, err = os.ReadFile(filepath.Join(h.config.DataDir, "muster.db"))
	h.must(err)

	file, err := os.OpenFile(samplePath(store.FormatVersion), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	h.must(err)
	packer := gzip.NewWriter(file)
	h.must(json.NewEncoder(packer).Encode(kept))
	for _, closer := range []io.Closer{packer, file} {
		h.must(closer.Close())
	}
}

// fillForSample stores a record of every kind, and returns the header of an API token.
func (h *harness) fillForSample() string {
	const template = "secrets: {word: the-kept-secret}\ntemplates: [{content: \"#cloud-config\\nruncmd: ['echo ${word}']\\n\"}]\n"
	h.declare(groupSpec + template + "max_size: 3\n")
	for _, host := range []string{"1", "2", "3"} {
		h.member(host)
	}
	h.declare(groupSpec + template)
	h.admin("DELETE /v1/clusters/prod/members/i-3", "").is(http.StatusNoContent)
	h.admin("POST /v1/clusters/prod/leases?wait=55", `{"member": "i-2", "reason": "reboot", "holder": "night"}`).is(http.StatusCreated)
	h.admin("POST /v1/clusters/prod/boot-tokens", "{}").is(http.StatusOK)

	h.declare(strings.NewReplacer("prod", "main", "tls: none", "tls: managed").Replace(etcdSpec))
	h.send("127.0.0.1", "GET /boot/main/"+testBootToken+"/start", "").is(http.StatusOK)
	return h.token("reader", "read-only", "prod")
}

// only returns these fields of a JSON object, or with none the whole answer.
func only(r reply, fields []string) string {
	if len(fields) == 0 {
		return r.body
	}
	all, parts := parse[map[string]json.RawMessage](r), make([]string, len(fields))
	for i, field := range fields {
		parts[i] = fmt.Sprintf("%q:%s", field, all[field])
	}
	return "{" + strings.Join(parts, ",") + "}"
}
