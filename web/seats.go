package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"

	"github.com/muster-boot/muster/internal/api"
)

// seat is one row of the seats: a member, a newcomer or a vacancy. A seat that is changing hands has two.
type seat struct {
	api.ClusterMember
	Member bool
	Health string
	Lease  api.LeaseReason
}

func seatsOf(c cluster) []seat {
	leases := map[int]api.LeaseReason{}
	for _, l := range c.Leases {
		leases[l.Index] = l.Reason
	}
	seats := make([]seat, 0, len(c.Members))
	for _, m := range c.Members {
		seats = append(seats, seat{m, true, string(m.State), leases[m.Index]})
	}
	for _, n := range c.Newcomers {
		newcomer := api.ClusterMember{Name: n.Name, Index: n.Index, InstanceID: n.InstanceID, Address: n.Address, Since: n.Since, StateSince: n.Since, Role: "newcomer"}
		seats = append(seats, seat{ClusterMember: newcomer, Health: "joining"})
	}
	for _, v := range c.VacantSeats {
		seats = append(seats, seat{ClusterMember: api.ClusterMember{Name: v.Name, Index: v.Index}, Health: "vacant", Lease: leases[v.Index]})
	}
	slices.SortStableFunc(seats, func(a, b seat) int { return cmp.Compare(a.Index, b.Index) })
	return seats
}

type seatPage struct {
	clusterPage
	document
	Seat seat
}

func (v *visit) seat() error {
	page, err := v.openWith("", api.GetClusterParams{Member: v.r.PathValue("seat")})
	if err != nil {
		return err
	}
	seats := seatsOf(page.Cluster)
	at := slices.IndexFunc(seats, func(s seat) bool { return strconv.Itoa(s.Index) == v.r.PathValue("seat") })
	if at < 0 {
		return &api.Problem{Status: http.StatusNotFound, Detail: page.Cluster.Name + " has no such seat"}
	}
	config, err := read(v.api.GetMemberConfig(v.ctx, page.Cluster.Name, seats[at].Name, &api.GetMemberConfigParams{}))
	text, _ := documentOf([]byte(indented(config)), err)
	page.Title = seats[at].Name
	show(v.w, http.StatusOK, "seat", seatPage{page, text, seats[at]})
	return nil
}
