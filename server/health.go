package server

import (
	"net/http"

	"github.com/muster-boot/muster"
)

func (h *handlers) GetHealth(w http.ResponseWriter, _ *http.Request) {
	writeText(w, http.StatusOK, []byte("ok\n"))
}

func (h *handlers) GetReadiness(w http.ResponseWriter, r *http.Request) {
	if err := h.steward.Failing(); err != nil {
		h.problem(w, err)
		return
	}
	h.GetHealth(w, r)
}

func (h *handlers) GetDescription(w http.ResponseWriter, _ *http.Request) {
	write(w, http.StatusOK, "application/yaml", []byte(muster.OpenAPI))
}
