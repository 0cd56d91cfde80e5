// Package doctor checks a cluster from the service's side, and says how to mend each fault.
//
// It changes nothing, and dials only the members' addresses and the public URL.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
)

// The checks.
const (
	reachCheck   = "reach"
	tlsCheck     = "tls"
	daemonCheck  = "daemon"
	versionCheck = "version"
	urlCheck     = "url"
)

// patience is for each dial. It outlasts two lost SYNs.
const patience = 5 * time.Second

// Examine runs every check. prober is a driver for the cluster's kind that nothing else is using.
func Examine(ctx context.Context, status roster.Status, prober driver.Driver, public Public) []api.Finding {
	ofURL := make(chan []api.Finding, 1)
	go func() { ofURL <- checkURL(ctx, status, public) }()
	var findings []api.Finding
	switch {
	case len(status.Members) == 0:
		findings = append(findings, warning(reachCheck, "boot instances with the user_data from `muster user-data "+status.Spec.Name+"`", "there is no member to check: %s", status.Reason))
	case status.Spec.Traits().Raft():
		findings = checkDaemons(ctx, status, prober)
	default:
		findings = checkGroup(ctx, status)
	}
	return slices.Concat(findings, <-ofURL)
}

func ok(check, format string, args ...any) api.Finding {
	return api.Finding{Check: check, Verdict: api.VerdictOk, Detail: fmt.Sprintf(format, args...)}
}

func warning(check, mend, format string, args ...any) api.Finding {
	return api.Finding{Check: check, Verdict: api.VerdictWarning, Detail: fmt.Sprintf(format, args...), Mend: mend}
}

func fault(check, mend, format string, args ...any) api.Finding {
	return api.Finding{Check: check, Verdict: api.VerdictFault, Detail: fmt.Sprintf(format, args...), Mend: mend}
}

func isFault(f api.Finding) bool { return f.Verdict == api.VerdictFault }
