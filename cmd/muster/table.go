package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/muster-boot/muster/internal/api"
)

// table is empty if it has no rows.
func table(heading string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, strings.ReplaceAll(heading, " ", "\t"))
	for _, row := range rows {
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	must(columns.Flush())
	return text.String()
}

func age(since time.Time) string { return max(time.Since(since), 0).Truncate(time.Second).String() }

// outline is the part of a spec that tables show.
type outline struct {
	Kind string `json:"kind"`
	Size int    `json:"size"`
}

func outlineOf(cluster api.Cluster) (o outline) {
	_ = json.Unmarshal(cluster.Spec, &o) // the table then shows less
	return o
}

func listText(list api.ClusterList) string {
	var rows [][]string
	for _, c := range list.Clusters {
		o := outlineOf(c)
		rows = append(rows, []string{c.Name, o.Kind, string(c.Phase), fmt.Sprintf("%d/%d", c.Counts.Healthy, o.Size), strconv.Itoa(c.Counts.Waiting), c.Reason})
	}
	return cmp.Or(table("NAME KIND PHASE HEALTHY WAITING REASON", rows), "No cluster is declared. Declare one with `muster apply -f FILE`.\n")
}

func clusterText(c api.Cluster) string {
	o := outlineOf(c)
	var waiting, leases [][]string
	for _, w := range c.Waiting {
		waiting = append(waiting, []string{w.InstanceID, w.Address, age(w.Since), w.Reason})
	}
	for _, l := range c.Leases {
		leases = append(leases, []string{l.Member, string(l.Reason), age(l.Since), l.Holder})
	}
	sections := []string{
		fmt.Sprintf("%s (%s, size %d, revision %d) is %s: %s\n", c.Name, o.Kind, o.Size, c.Revision, c.Phase, c.Reason),
		table("INDEX SEAT INSTANCE ADDRESS ROLE HEALTH VERSION NOTES", seatRows(c)),
		table("WAITING ADDRESS FOR REASON", waiting),
		cutText(c),
		table("LEASED REASON FOR HOLDER", leases),
		lastOperationText(c.Operation),
		findingsText(c.Findings),
	}
	for _, k := range c.Keys {
		if !k.Written {
			sections = append(sections, fmt.Sprintf("The keys under %q are not written: %s\n", k.Prefix, k.Reason))
		}
	}
	if !c.LastSnapshot.IsZero() {
		sections = append(sections, fmt.Sprintf("The newest snapshot is %s old.\n", age(c.LastSnapshot)))
	}
	if len(c.BootTokens) > 1 {
		sections = append(sections, bootTokenTable(c))
	}
	return strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n")
}

// cutText says what a page leaves out.
func cutText(c api.Cluster) string {
	seats := map[string]bool{}
	for _, row := range seatRows(c) {
		seats[row[0]] = true
	}
	if c.Counts.SeatsFound+c.Counts.WaitingFound == 0 && c.Counts.Members > 0 {
		return fmt.Sprintf("None of its %d members matches.\n", c.Counts.Members)
	}
	if len(seats) == c.Counts.SeatsFound && len(c.Waiting) == c.Counts.WaitingFound {
		return ""
	}
	return fmt.Sprintf("These are %d of %d seats and %d of %d waiters. Choose others with --offset, --state, --zone or --search, or more with --limit.\n",
		len(seats), c.Counts.SeatsFound, len(c.Waiting), c.Counts.WaitingFound)
}

func findingsText(findings []api.Finding) string {
	var text strings.Builder
	for _, f := range findings {
		if f.Member != "" {
			f.Detail = f.Member + ": " + f.Detail
		}
		if fmt.Fprintf(&text, "%-7s  %-7s  %s\n", f.Verdict, f.Check, f.Detail); f.Mend != "" {
			fmt.Fprintf(&text, "%18sto mend: %s\n", "", f.Mend)
		}
	}
	return text.String()
}

// absence says for how long a member has not been healthy, and whether its machine still runs.
func absence(m api.ClusterMember) (notes []string) {
	if !m.StateSince.IsZero() {
		notes = append(notes, "for "+age(m.StateSince))
	}
	if !m.LastCheckin.IsZero() {
		notes = append(notes, fmt.Sprintf("checked in %s ago", age(m.LastCheckin)))
	}
	return notes
}

func seatRows(c api.Cluster) [][]string {
	var rows [][]string
	for _, m := range c.Members {
		var notes []string
		if m.State != api.MemberStateHealthy {
			notes = append(notes, absence(m)...)
		}
		if m.Leader {
			notes = append(notes, "leader")
		}
		if m.Adopted {
			notes = append(notes, "adopted")
		}
		if m.Retiring {
			notes = append(notes, "retiring")
		}
		if expires := m.CertificateExpires; !expires.IsZero() {
			verb := "expires"
			if time.Until(expires) < 0 {
				verb = "EXPIRED"
			}
			notes = append(notes, fmt.Sprintf("certificate %s %s", verb, expires.Local().Format("2006-01-02 15:04")))
		}
		if m.Outdated {
			notes = append(notes, strings.TrimSpace("outdated "+strings.Join(m.Changes, "+")))
		}
		rows = append(rows, []string{strconv.Itoa(m.Index), m.Name, m.InstanceID, m.Address, string(m.Role), string(m.State), m.Version, strings.Join(notes, ", ")})
	}
	for _, n := range c.Newcomers {
		rows = append(rows, []string{strconv.Itoa(n.Index), n.Name, n.InstanceID, n.Address, "newcomer", "", "", "seated " + age(n.Since) + " ago"})
	}
	for _, v := range c.VacantSeats {
		rows = append(rows, []string{strconv.Itoa(v.Index), v.Name, "", "", "vacant", "", "", ""})
	}
	slices.SortStableFunc(rows, func(a, b []string) int { return cmp.Or(cmp.Compare(len(a[0]), len(b[0])), cmp.Compare(a[0], b[0])) })
	return rows
}
