package server

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"github.com/muster-boot/muster/internal/dev/testenv"
)

// benchmarkBoots is for profiles of the handlers alone. `make bench` gives the figures.
func benchmarkBoots(b *testing.B, instances int, templated bool) {
	template, err := os.ReadFile("../internal/dev/bench/template.yaml.tftpl")
	testenv.Must(b, err)
	s, err := Open(b.Context(), Config{DataDir: b.TempDir(), Listen: "127.0.0.1:0", AdminToken: testAdminToken, Log: zerolog.New(io.Discard).Level(zerolog.InfoLevel)})
	testenv.Must(b, err)
	defer s.Close()
	routes := s.handlers.routes(forBoth)
	serve := func(method, path, body string) {
		request, _ := http.NewRequest(method, path, strings.NewReader(body))
		request.RemoteAddr, request.Header["Authorization"] = "127.0.0.1:1", []string{"Bearer " + testAdminToken}
		w := new(httptest.ResponseRecorder) // with no Body, it keeps none
		if routes.ServeHTTP(w, request); w.Code >= http.StatusMultipleChoices {
			b.Errorf("%s gave %d", path, w.Code)
		}
	}
	spec := groupSpec + "max_size: 100000\nnetworks: [127.0.0.0/8]\n"
	if templated {
		spec += fmt.Sprintf("vars: {log_level: info, region: eu}\ntemplates: [{content: %q}]", template)
	}
	serve(http.MethodPut, "/v1/clusters/prod", spec)
	var next atomic.Int64
	b.SetParallelism(128)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			n := int(next.Add(1)) % instances
			serve(http.MethodGet, fmt.Sprintf("%s/cloud-config?id=i-%017x&disk=%032x&address=127.%d.%d.%d&hostname=host-%[2]d&zone=a", prodBoot, n, n, 1+n>>16, n>>8&255, n&255), "")
		}
	})
}

func BenchmarkFirstBoot(b *testing.B) { benchmarkBoots(b, 100_000, true) }

func BenchmarkPlainBoot(b *testing.B) { benchmarkBoots(b, 100_000, false) }

func BenchmarkRefetch(b *testing.B) { benchmarkBoots(b, 3, true) }
