package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/saved"
	"github.com/muster-boot/muster/internal/steward"
)

// retireWait outlasts the 5 s for which etcd refuses changes after a member has connected.
const retireWait = 20 * time.Second

var holderPattern = regexp.MustCompile(`^[ -~]{0,200}$`)

func (h *handlers) RetireMember(w http.ResponseWriter, r *http.Request, name, member string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		done, err := cluster.Retire(r.Context(), member, retireWait)
		if err == nil && !done {
			w.WriteHeader(http.StatusAccepted)
			return nil
		}
		return noContent(w, err)
	})
}

func (h *handlers) TakeLease(w http.ResponseWriter, r *http.Request, name string, params api.TakeLeaseParams) {
	h.holding(w, r, name, params.Wait, func(cluster *steward.Cluster, wait time.Duration) error {
		wanted, err := readJSON[api.LeaseRequest](w, r)
		switch {
		case err != nil:
			return err
		case wanted.Member == "":
			return badValue("member", "is required")
		case !wanted.Reason.Valid():
			return badValue("reason", "must be reboot or replace")
		case !holderPattern.MatchString(wanted.Holder):
			return badValue("holder", "must be at most 200 printable ASCII characters")
		}
		lease, err := cluster.Lease(r.Context(), roster.LeaseRequest{
			Member: wanted.Member, Reason: roster.LeaseReason(wanted.Reason), Holder: wanted.Holder, AllowQuorumLoss: wanted.AllowQuorumLoss,
		}, wait)
		return respond(w, http.StatusCreated, leaseView(lease), err)
	})
}

func (h *handlers) ReleaseLease(w http.ResponseWriter, r *http.Request, name, member string) {
	h.withCluster(w, r, name, func(cluster *steward.Cluster) error {
		return noContent(w, cluster.Release(r.Context(), member, ""))
	})
}

// readJSON reads a small body, and refuses a field that the API does not have.
func readJSON[T any](w http.ResponseWriter, r *http.Request) (value T, err error) {
	body, err := readBody(w, r, maxFormBytes)
	if err != nil {
		return value, err
	}
	decoder := json.NewDecoder(bytes.NewReader(saved.Text(body)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		return value, badValue("body", "is not the JSON that this route takes: "+strings.TrimPrefix(err.Error(), "json: "))
	}
	return value, nil
}
