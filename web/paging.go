package web

import (
	"net/url"
	"strconv"
)

// pager is where in a long list a page is. First and Last count from 1.
type pager struct {
	Key                string
	First, Last, Total int
	Previous, Next     string // links, empty at the ends
}

type paged[T any] struct {
	Items []T
	Pager pager
}

func paginate[T any](all []T, query url.Values, key string, size int) paged[T] {
	p := pagerOf(len(all), query, key, size)
	return paged[T]{all[p.First-1 : p.Last], p}
}

// pagerOf takes the page that the query names under key, or the nearest that exists.
func pagerOf(total int, query url.Values, key string, size int) pager {
	last := max(1, (total+size-1)/size)
	at, _ := strconv.Atoi(query.Get(key))
	at = min(max(at, 1), last)
	link := func(page int) string {
		if page < 1 || page > last {
			return ""
		}
		other, _ := url.ParseQuery(query.Encode())
		other.Set(key, strconv.Itoa(page))
		return "?" + other.Encode()
	}
	return pager{key, (at-1)*size + 1, min(at*size, total), total, link(at - 1), link(at + 1)}
}
