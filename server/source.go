package server

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// source is where the request came from, past any trusted proxy.
func source(r *http.Request) netip.Addr {
	address, _ := netip.ParseAddrPort(r.RemoteAddr) // the zero address is refused as any unusable one is
	return address.Addr().Unmap()
}

func (h *handlers) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(h.proxies, func(network netip.Prefix) bool { return network.Contains(address) })
}

// resolveSource reads X-Forwarded-For from the right, since each proxy appends and whatever is further left may be the caller's own claim.
func (h *handlers) resolveSource(next http.Handler) http.Handler {
	if len(h.proxies) == 0 {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		chain := strings.FieldsFunc(strings.Join(r.Header.Values("X-Forwarded-For"), ","), func(c rune) bool { return c == ',' || c == ' ' })
		for _, claimed := range slices.Backward(chain) {
			if !h.trusts(source(r)) {
				break
			}
			if address, err := netip.ParseAddr(claimed); err == nil {
				claimed = netip.AddrPortFrom(address, 0).String()
			}
			if address, err := netip.ParseAddrPort(claimed); err != nil || address.Addr().Zone() != "" {
				h.problem(w, badValue("X-Forwarded-For", "must be IP addresses, separated by commas"))
				return
			}
			r.RemoteAddr = claimed
		}
		next.ServeHTTP(w, r)
	})
}
