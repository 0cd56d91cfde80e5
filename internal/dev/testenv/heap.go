package testenv

import "runtime"

// LiveMiB returns the memory that this process keeps in use. No other test may run beside one that asks.
func LiveMiB() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc >> 20)
}
