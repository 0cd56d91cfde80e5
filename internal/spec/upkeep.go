package spec

import "time"

// The values of `update`. Empty means UpdateManually.
const (
	UpdateManually = "manual"
	UpdateOnApply  = "auto"
)

// Maintenance is what muster does unasked to keep a database small.
type Maintenance struct {
	// Compact is how much history is kept.
	Compact    Duration `json:"compact,omitzero"`
	Defragment bool     `json:"defragment,omitempty"`
}

func (s *Spec) readMaintenance(v value) {
	v.fields(map[string]func(value){
		"compact":    func(v value) { s.Maintenance.Compact = v.duration(time.Second) },
		"defragment": func(v value) { s.Maintenance.Defragment = v.boolean() },
	})
}

func (s *Spec) checkUpdate() *Error {
	if s.Update == UpdateOnApply && s.Service == ServiceNone {
		return Fault("update", "has no effect with `service: none`, where muster does not restart the daemon")
	}
	return nil
}
