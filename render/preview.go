package render

import (
	"bytes"
	"slices"

	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/spec"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/budget"
)

const bootTokenMask = "BOOT_TOKEN"

// Preview returns an instance's config for a person to read, with the boot token and the secrets masked, and notes on
// what it leaves out. A secret that has another value in before, which may be nil, is masked as changed.
func Preview(o Origin, s, before *spec.Spec, f roster.Facts, format template.Format) (text []byte, notes []string, err error) {
	set, err := template.Of(s)
	if err != nil {
		return nil, nil, err
	}
	user, err := set.Preview(budget.Preview.Start(), format, f, s.ChangedSecrets(before))
	if err != nil {
		return nil, nil, err
	}
	return PreviewParts(o, s, f, format, user)
}

// PreviewParts is Preview for templates that are rendered already. It masks only what muster itself writes.
func PreviewParts(o Origin, s *spec.Spec, f roster.Facts, format template.Format, user template.Parts) (text []byte, notes []string, err error) {
	public := *s
	public.BootToken, o.preview = bootTokenMask, true
	if s.Auth.Token != "" {
		public.Auth.Token = spec.Mask
	}
	if text, err = assemble(o, &public, f.Masked(), format, user); err != nil {
		return nil, nil, err
	}
	for _, name := range user.Hidden {
		note := "template " + name + " is left out of this preview, because it renders only with the real secrets"
		notes = append(notes, note)
		if format == template.CloudConfig {
			text = slices.Insert(text, bytes.IndexByte(text, '\n')+1, []byte("# "+note+"\n")...)
		}
	}
	// A user may have pasted the token into a template.
	if s.BootToken != "" {
		text = bytes.ReplaceAll(text, []byte(s.BootToken), []byte(bootTokenMask))
	}
	return text, notes, nil
}
