package render

import (
	_ "embed"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/budget"
	"github.com/muster-boot/muster/internal/template/hcltemplate"
	"github.com/muster-boot/muster/internal/template/ignition"
)

var (
	// It is a Terraform template with the variables of stub.py, so that templatefile gives the same bytes.
	//go:embed guest/stub.ign
	ignitionStubTemplate string

	setupUnit = guestFile("muster-setup.service")

	// The drop-in does nothing on an image without Zincati.
	zincatiScript = ignition.File{Path: "/opt/muster/zincati", Mode: 0o755, Content: guestFile("zincati.sh")}
	zincatiUnit   = ignition.Unit{Name: "zincati.service", Dropins: []ignition.Dropin{{Name: "muster.conf", Content: guestFile("muster-zincati.conf")}}}
)

// IgnitionStub is Stub for an image with Ignition. Its bytes never change either.
func IgnitionStub(o Origin, cluster, bootToken string) []byte {
	var output hcltemplate.Output
	b := budget.Offline.Start()
	template, err := hcltemplate.Parse(b, "stub.ign", ignitionStubTemplate)
	if err == nil {
		output, err = template.Render(b, map[string]cty.Value{
			"url": cty.StringVal(o.base()), "cluster": cty.StringVal(cluster), "boot_token": cty.StringVal(bootToken), "ca": cty.StringVal(o.certificates()),
		})
	}
	if err != nil {
		panic(err) // the template is a constant
	}
	return []byte(output.Text)
}

// mergeIgnition leaves to a unit what cloud-init would run, since Ignition runs nothing: the user's scripts, then the tail.
func mergeIgnition(head, tail part, user template.Parts) ([]byte, error) {
	var (
		files    = []ignition.File{zincatiScript}
		units    = []ignition.Unit{zincatiUnit}
		commands []string
	)
	if head.hostname != "" {
		files = append(files, ignition.File{Path: "/etc/hostname", Mode: 0o644, Content: head.hostname + "\n"})
	}
	for _, p := range []part{head, tail} {
		for _, f := range p.files {
			files = append(files, ignition.File{Path: f.path, Mode: f.mode, Content: f.content})
		}
		for _, u := range p.units {
			units = append(units, ignition.Unit{Name: u.name, Content: u.content, Enabled: u.enabled})
		}
	}
	for _, name := range head.held {
		units = hold(units, name)
	}
	for i, p := range user.CloudConfig {
		path, text := p.Script(i + 1)
		files = append(files, ignition.File{Path: path, Mode: 0o700, Content: text})
		// With the dash, a script that fails does not keep the daemon from starting.
		commands = append(commands, "ExecStart=-/usr/bin/env "+path)
	}
	for _, command := range append(head.commands, tail.commands...) {
		commands = append(commands, "ExecStart=/usr/bin/env "+strings.Join(command, " "))
	}
	if len(commands) > 0 {
		content := strings.Replace(setupUnit, "${commands}", strings.Join(commands, "\n"), 1)
		units = append(units, ignition.Unit{Name: "muster-setup.service", Content: content, Enabled: true})
	}
	return ignition.Merge(files, units, user.Ignition...)
}

// hold keeps a unit from starting until setup has run, whether muster, the user or the image brings it.
func hold(units []ignition.Unit, name string) []ignition.Unit {
	dropins := []ignition.Dropin{{Name: "muster-hold.conf", Content: "[Unit]\nConditionPathExists=" + stateDir + "/released\n"}}
	for i := range units {
		if units[i].Name == name {
			units[i].Dropins = dropins
			return units
		}
	}
	return append(units, ignition.Unit{Name: name, Dropins: dropins})
}
