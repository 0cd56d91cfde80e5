package render

import (
	"fmt"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/cache"
)

// CloudConfig returns the cloud-config of a seated instance. Its last line is #end, by which the loader knows that it is whole.
func CloudConfig(o Origin, s *spec.Spec, f roster.Facts) ([]byte, error) {
	return instanceConfig(o, s, f, template.CloudConfig)
}

// Ignition returns the Ignition config of a seated instance.
func Ignition(o Origin, s *spec.Spec, f roster.Facts) ([]byte, error) {
	return instanceConfig(o, s, f, template.Ignition)
}

// Start returns the answer to /start. By its last line, the state or the end of the JSON, an instance knows that it is whole.
func Start(s *spec.Spec, f roster.Facts) []byte { return []byte(kind.Of(s.Kind).Start(s, f)) }

func instanceConfig(o Origin, s *spec.Spec, f roster.Facts, format template.Format) ([]byte, error) {
	if err := spec.CheckBootToken(s.BootToken); err != nil {
		return nil, fmt.Errorf("boot_token %w", err)
	}
	var user template.Parts
	if len(s.Templates) > 0 || format == template.Ignition {
		set, err := template.Of(s)
		if err != nil {
			return nil, err
		}
		defer set.Turn()()
		key, _ := set.Key(format, &f)
		var found bool
		if user, found = vetted.Get(key); found {
			vetted.Remove(key)
		} else if user, err = set.Render(budget.Boot.Start(), format, f); err != nil {
			return nil, err
		}
	}
	return assemble(o, s, f, format, user)
}

func assemble(o Origin, s *spec.Spec, f roster.Facts, format template.Format, user template.Parts) ([]byte, error) {
	if err := CheckURL(o.URL); err != nil {
		return nil, fmt.Errorf("the service's URL %w", err)
	}
	if !spec.IsHostname(f.Name) {
		return nil, fmt.Errorf("the member's name %q is not a host name", f.Name)
	}
	head, tail := builtin(o, s, f, user.NamesHost())
	certificates, err := certificateFiles(o, s, f)
	if err != nil {
		return nil, err
	}
	dependencies, err := dependencyFiles(f.Dependencies, o.preview)
	if err != nil {
		return nil, err
	}
	head.files = append(append(certificates, dependencies...), head.files...)
	if s.Guarded() {
		for _, name := range user.GuardedUnits(kind.Of(s.Kind).Daemon.Name) {
			head.files = append(head.files, file{"/etc/systemd/system/" + name + ".d/" + template.GuardDropin, 0o644, guardDropin})
		}
	}
	if format == template.Ignition {
		return mergeIgnition(head, tail, user)
	}
	return mergeCloudConfig(head, tail, user.CloudConfig)
}

// anywhere stands for the service where the result reaches no instance.
var anywhere = Origin{URL: "http://muster.invalid", preview: true}

// vetted hands the templates that Vet has rendered on to the answer, which follows once the seat is stored.
var vetted = cache.New[template.Key, template.Parts](32 << 20)

// Vet reports whether the instance's config can be made, in each format that the spec's templates are written for.
func Vet(s *spec.Spec, f roster.Facts) error {
	if len(s.Templates) == 0 {
		return nil
	}
	set, err := template.Of(s)
	if err != nil {
		return err
	}
	for _, format := range set.Formats() {
		b := budget.Boot.Start()
		user, err := set.Render(b, format, f)
		// Cloud-configs that each have passed can fail to merge only by their size.
		if err == nil && (format == template.Ignition || !user.Small) {
			_, err = assemble(anywhere, s, f, format, user)
		}
		if err != nil {
			return err
		}
		if key, repeatable := set.Key(format, &f); repeatable {
			vetted.Put(key, user, user.SharedBytes+b.Held())
		}
	}
	return nil
}
