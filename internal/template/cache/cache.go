// Package cache keeps values within a budget in bytes, and drops those that were used longest ago.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// entryBytes is what the list and the map take for an entry with a small key.
const entryBytes = 256

// Cache is safe for concurrent use.
type Cache[K comparable, V any] struct {
	mu          sync.Mutex
	entries     *simplelru.LRU[K, entry[V]]
	bytes, most int
}

type entry[V any] struct {
	value V
	bytes int
}

// New returns a cache that holds at most so many bytes.
func New[K comparable, V any](bytes int) *Cache[K, V] {
	c := &Cache[K, V]{most: bytes}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, gone entry[V]) { c.bytes -= gone.bytes }) // it refuses only a size below 1
	return c
}

// Get returns the value of key, if that is kept.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept, found := c.entries.Get(key)
	return kept.value, found
}

// Put keeps a value, unless that alone is over the budget. bytes is all the memory that it and its key keep alive.
func (c *Cache[K, V]) Put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	if bytes += entryBytes; bytes > c.most {
		return
	}
	for c.bytes += bytes; c.bytes > c.most; {
		c.entries.RemoveOldest()
	}
	c.entries.Add(key, entry[V]{value, bytes})
}

// Remove drops key.
func (c *Cache[K, V]) Remove(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
}
