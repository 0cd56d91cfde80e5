package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const annotations = " /v1/clusters/prod/annotations"

func TestAnnotationsAreMergedAndKept(t *testing.T) {
	h := startHarness(t)
	h.admin("GET"+annotations, "").is(http.StatusNotFound)
	h.declare(groupSpec)
	h.admin("GET"+annotations, "").is(http.StatusOK, "{}")
	h.admin("PATCH"+annotations, `{"a/b": "1", "c": "2"}`).is(http.StatusOK)
	h.admin("PATCH"+annotations, `{"c": "", "d": "3"}`).is(http.StatusOK)
	h.admin("POST /v1/clusters/prod/reset", "").is(http.StatusOK, `"revision":1`)
	h.stop()
	h.start()
	h.admin("GET"+annotations, "").is(http.StatusOK, `{"a/b":"1","d":"3"}`)
}

func TestAnnotationsAreLimited(t *testing.T) {
	h := startHarness(t)
	h.declare(groupSpec)
	h.admin("PATCH"+annotations, `{"fits": "1", "long": "`+strings.Repeat("x", 297)+`"}`).is(http.StatusBadRequest, "300 bytes")
	var pairs []string
	for i := range 1000 {
		pairs = append(pairs, fmt.Sprintf(`"%d":"1"`, i))
	}
	h.admin("PATCH"+annotations, "{"+strings.Join(pairs, ",")+"}").is(http.StatusOK).lacks("fits")
	h.admin("PATCH"+annotations, `{"more": "1"}`).is(http.StatusBadRequest, "1000 annotations")
	h.admin("PATCH"+annotations, `{"more": "1", "0": ""}`).is(http.StatusOK)
}
