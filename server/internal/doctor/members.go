package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
)

// mostDown bounds the members of a group that are dialled and listed.
const mostDown = 20

// eachMember runs check on the members side by side, and names the member in what it finds.
func eachMember(members []roster.MemberStatus, check func(roster.MemberStatus) []api.Finding) []api.Finding {
	found := make([][]api.Finding, len(members))
	var running sync.WaitGroup
	for i, m := range members {
		running.Go(func() {
			found[i] = check(m)
			for j := range found[i] {
				found[i][j].Member = m.Name
			}
		})
	}
	running.Wait()
	return slices.Concat(found...)
}

// reach finds nothing if the port takes a connection.
func reach(ctx context.Context, address netip.Addr, port uint16, daemon string) []api.Finding {
	endpoint := netip.AddrPortFrom(address, port)
	connection, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, "tcp", endpoint.String())
	switch {
	case err == nil:
		_ = connection.Close() // nothing was sent
		return nil
	case errors.Is(err, syscall.ECONNREFUSED):
		return []api.Finding{fault(reachCheck, "start "+daemon+" there, on the port that the spec gives; the instance's console and journal say why it is not running",
			"%s refuses connections", endpoint)}
	default:
		return []api.Finding{fault(reachCheck, fmt.Sprintf("if the instance runs, open port %d to this server in its firewall or security group; if it is gone, boot a replacement", port),
			"%s does not answer: %s", endpoint, driver.OneLine(err))}
	}
}

// checkDaemons goes from the network up, and stops at a member's first fault: the later ones would only follow from it.
func checkDaemons(ctx context.Context, status roster.Status, prober driver.Driver) []api.Finding {
	s, round := status.Spec, status.Round()
	probes := prober.Probe(ctx, round)
	findings := eachMember(status.Members, func(m roster.MemberStatus) []api.Finding {
		s := round.SpecFor(m.Address) // an adopted member may have ports and a name of its own
		if found := reach(ctx, m.Address, s.Ports.Client, string(s.Kind)); found != nil {
			return found
		}
		found := reach(ctx, m.Address, s.Ports.Peer, string(s.Kind))
		if s.Ports.Gossip != 0 {
			found = append(found, reach(ctx, m.Address, s.Ports.Gossip, string(s.Kind))...)
		}
		for i := range found {
			found[i].Verdict = api.VerdictWarning // muster can do without these, though the other members cannot
		}
		if found = append(found, checkHandshake(ctx, s, m.Address, probes[m.Address])...); slices.ContainsFunc(found, isFault) {
			return found
		}
		return append(found, checkProbe(s, status.ClusterID, m, probes[m.Address])...)
	})

	// A check is reported as passed only where every member came to it.
	count := len(status.Members)
	passed := []api.Finding{
		ok(reachCheck, "%d of %[1]d members take connections on their ports", count),
		ok(tlsCheck, "every member's certificate is valid, and from the cluster's CA"),
		ok(daemonCheck, "every member answers muster as part of this cluster"),
	}
	var report []api.Finding
	for _, pass := range passed {
		found := slices.DeleteFunc(slices.Clone(findings), func(f api.Finding) bool { return f.Check != pass.Check })
		if len(found) == 0 && !slices.ContainsFunc(report, isFault) && (pass.Check != tlsCheck || s.UsesTLS()) {
			found = append(found, pass)
		}
		report = append(report, found...)
	}
	return append(report, checkVersions(status, probes)...)
}

func checkProbe(s *spec.Spec, clusterID string, m roster.MemberStatus, probe roster.Probe) []api.Finding {
	var f api.Finding
	switch {
	case probe.Complaint != "":
		f = fault(daemonCheck, "put what the member accepts in the spec's `auth` or `certificates`, and apply it", "it does not let muster in: %s", probe.Complaint)
	case !probe.Answers:
		f = fault(daemonCheck, "stop the program that has the port, or read the daemon's journal", "what listens on port %d does not answer as %s does", s.Ports.Client, s.Kind)
	case probe.ClusterID != "" && clusterID != "" && probe.ClusterID != clusterID:
		f = fault(daemonCheck, "its data is another cluster's, as when the image started the daemon by itself; replace the instance",
			"it belongs to cluster %s, and this one is %s", probe.ClusterID, clusterID)
	case !probe.Serves && m.Role != roster.Learner:
		f = fault(daemonCheck, fmt.Sprintf("bring a majority of the members up, and let them reach each other on port %d", s.Ports.Peer), "it runs, but has no quorum")
	default:
		return nil
	}
	return []api.Finding{f}
}

func checkVersions(status roster.Status, probes map[netip.Addr]roster.Probe) []api.Finding {
	byRelease := map[string][]string{}
	for _, m := range status.Members {
		if parts := strings.Split(probes[m.Address].Version, "."); len(parts) > 1 {
			release := parts[0] + "." + parts[1]
			byRelease[release] = append(byRelease[release], m.Name)
		}
	}
	var words []string
	for _, release := range slices.Sorted(maps.Keys(byRelease)) {
		words = append(words, fmt.Sprintf("%s on %s", release, strings.Join(byRelease[release], ", ")))
	}
	switch len(words) {
	case 0:
		return nil
	case 1:
		return []api.Finding{ok(versionCheck, "%s %s", status.Spec.Kind, words[0])}
	default:
		return []api.Finding{warning(versionCheck, "finish the upgrade, one minor version at a time, with `muster roll "+status.Spec.Name+"`",
			"the members run different versions of %s: %s", status.Spec.Kind, strings.Join(words, "; "))}
	}
}

// checkGroup trusts the loop's last look for who is healthy, since a group may have 100,000 members, and dials the others to learn why.
func checkGroup(ctx context.Context, status roster.Status) []api.Finding {
	s := status.Spec
	down := slices.DeleteFunc(slices.Clone(status.Members), func(m roster.MemberStatus) bool { return m.Healthy })
	if len(down) == 0 {
		return []api.Finding{ok(reachCheck, "%d of %[1]d members are healthy", len(status.Members))}
	}
	port := s.Check.Port()
	findings := eachMember(down[:min(len(down), mostDown)], func(m roster.MemberStatus) []api.Finding {
		if !s.Probed() {
			return []api.Finding{fault(reachCheck, "if the instance runs, let it reach the public URL, and read `journalctl -u muster-checkin` there", "%s does not check in", m.Address)}
		}
		if found := reach(ctx, m.Address, port, "the service"); found != nil {
			return found
		}
		return []api.Finding{fault(daemonCheck, "mend the service there, or the spec's `check`", "%s takes connections on port %d, but failed its last check", m.Address, port)}
	})
	if more := len(down) - mostDown; more > 0 {
		findings = append(findings, fault(reachCheck, "`muster status "+s.Name+"` lists them", "%d more members are down", more))
	}
	return findings
}
