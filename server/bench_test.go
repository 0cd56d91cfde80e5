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
func benchmarkBoots(b *testing.B, instances int, route string) {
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
	serve(http.MethodPut, "/v1/clusters/prod", groupSpec+fmt.Sprintf("max_size: 100000\nnetworks: [127.0.0.0/8]\nvars: {log_level: info, region: eu}\ntemplates: [{content: %q}]", template))
	query := func(n int) string {
		return fmt.Sprintf("?id=i-%017x&disk=%032[1]x&address=127.%d.%d.%d&hostname=host-%[1]d&zone=a", n, 1+n>>16, n>>8&255, n&255)
	}
	for n := range 3 {
		serve(http.MethodGet, prodBoot+"/cloud-config"+query(n), "")
	}
	var next atomic.Int64
	b.SetParallelism(128)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			serve(http.MethodGet, prodBoot+route+query(int(next.Add(1))%instances), "")
		}
	})
}

func BenchmarkFirstBoot(b *testing.B) { benchmarkBoots(b, 100_000, "/cloud-config") }

func BenchmarkRefetch(b *testing.B) { benchmarkBoots(b, 3, "/cloud-config") }

func BenchmarkCheckIn(b *testing.B) { benchmarkBoots(b, 3, "/checkin") }
