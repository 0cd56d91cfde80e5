package web

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/muster-boot/muster/internal/api"
)

// proposal is an action on one target, put as a question.
type proposal struct {
	Verb, Question, Consequence, Done string
	Grave                             bool
	// Since tells the target from a successor with the same name or address.
	Since time.Time
	do    func() (*http.Response, error)
}

// proposals return nil where the cluster has no such target.
var proposals = map[string]func(v *visit, c cluster, target string) *proposal{
	"approve": proposeApproval,
	"retire":  proposeRetiring,
	"release": proposeRelease,
}

func proposeApproval(v *visit, c cluster, address string) *proposal {
	for _, w := range c.Waiting {
		if w.Address == address {
			return &proposal{
				Verb: "Approve", Question: fmt.Sprintf("Approve %s?", w.InstanceID), Done: w.InstanceID + " is approved.", Since: w.Since,
				Consequence: fmt.Sprintf("It says that it is at %s, and asks from %s. It may then take a seat in %s, and gets the secrets in its config.", w.Address, w.Source, c.Name),
				do:          func() (*http.Response, error) { return v.api.ApproveInstance(v.ctx, c.Name, w.Address) },
			}
		}
	}
	return nil
}

func proposeRetiring(v *visit, c cluster, address string) *proposal {
	for _, m := range c.Members {
		if m.Address == address {
			return &proposal{
				Verb: "Retire", Question: fmt.Sprintf("Retire %s?", m.Name), Done: m.Name + " is being retired.", Since: m.Since, Grave: true,
				Consequence: fmt.Sprintf("%s at %s leaves %s for good, and cannot come back with its present disk. %s", m.InstanceID, m.Address, c.Name, retiringCaution(c)),
				do:          func() (*http.Response, error) { return v.api.RetireMember(v.ctx, c.Name, m.Address) },
			}
		}
	}
	return nil
}

func retiringCaution(c cluster) string {
	if c.HasDaemon() {
		return "muster removes it from the member list, and refuses if that would cost quorum."
	}
	return "Its seat is freed at once: muster does not check whether the group can spare it, and stops nothing that runs on it."
}

func proposeRelease(v *visit, c cluster, index string) *proposal {
	for _, l := range c.Leases {
		if strconv.Itoa(l.Index) == index {
			return &proposal{
				Verb: "Release", Question: fmt.Sprintf("Release the lease on %s?", l.Member), Done: "The lease is released.", Since: l.Since, Grave: true,
				Consequence: releasingCaution(c, l),
				do:          func() (*http.Response, error) { return v.api.ReleaseLease(v.ctx, c.Name, l.Member) },
			}
		}
	}
	return nil
}

func releasingCaution(c cluster, l api.Lease) string {
	if op := c.Operation; op != nil && l.Holder == fmt.Sprintf("muster (%s)", op.Kind) {
		return fmt.Sprintf("muster holds it for the running %s operation, which releasing it does not stop. To stop that, run `muster cancel %s`.", op.Kind, c.Name)
	}
	return fmt.Sprintf("Another member may then be taken down. Make sure that the holder has given up, and is not about to %s this one.", l.Reason)
}

type confirmPage struct {
	clusterPage
	Proposal       *proposal
	Action, Target string
	// Meant stands for the target as it was when the question was put.
	Meant, Refusal string
}

// act asks for confirmation on GET, and acts on POST. A refusal is shown under the question.
func (v *visit) act() (err error) {
	page := confirmPage{Action: v.r.PathValue("action"), Target: v.r.FormValue("target")}
	propose := proposals[page.Action]
	if propose == nil {
		return errNoPage
	}
	if page.clusterPage, err = v.openWith("", api.GetClusterParams{Member: page.Target}); err != nil {
		return err
	}
	if !page.MayAct() {
		return &api.Problem{Status: http.StatusForbidden, Detail: "the token " + v.caller.Name + " is read-only"}
	}
	page.Live, page.Proposal = false, propose(v, page.Cluster, page.Target)
	if p := page.Proposal; p != nil {
		page.Meant = fmt.Sprint(p.Since.UnixMilli(), " ", p.Question)
	}
	confirmed, status := v.r.Method == http.MethodPost, http.StatusOK
	switch {
	case page.Proposal == nil || (confirmed && v.r.PostFormValue("meant") != page.Meant):
		page.Proposal, status = nil, http.StatusConflict
	case confirmed:
		if _, err = read(page.Proposal.do()); err == nil {
			http.Redirect(v.w, v.r, page.Cluster.Link(), http.StatusSeeOther)
			return nil
		}
		page.Refusal, status = problemOf(err).Detail, problemOf(err).Status
	}
	show(v.w, status, "confirm", page)
	return nil
}
