package roster

import (
	"maps"
	"strings"
)

// The limits on annotations, which are stored with the head and so written with most changes.
const (
	maxAnnotations     = 1000
	maxAnnotationBytes = 300
)

// Annotations are what clients have noted on the cluster. No rule reads them.
func (r *Roster) Annotations() map[string]string {
	all := map[string]string{}
	maps.Copy(all, r.head.Annotations)
	return all
}

// Annotate sets the given annotations, and removes those whose value is empty.
func (r *Roster) Annotate(changes map[string]string) *Refusal {
	next := r.Annotations()
	for key, value := range changes {
		if strings.TrimSpace(key) == "" || len(key)+len(value) > maxAnnotationBytes {
			return refuse(BadValue, "an annotation needs a key, and has at most %d bytes with its value", maxAnnotationBytes)
		}
		if next[key] = value; value == "" {
			delete(next, key)
		}
	}
	if len(next) > maxAnnotations {
		return refuse(BadValue, "a cluster has at most %d annotations", maxAnnotations)
	}
	if !maps.Equal(next, r.head.Annotations) {
		r.head.Annotations, r.dirty[headKey] = next, true
	}
	return nil
}
