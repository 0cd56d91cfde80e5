package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/roster"
	"github.com/muster-boot/muster/internal/template"
	"github.com/muster-boot/muster/internal/template/preview"
	"github.com/muster-boot/muster/render"
)

const schemaUsage = "cloud-init's schema-cloud-config-v1.json, to check templates against; by default that of an installed cloud-init"

// previewOrigin stands for the service in a preview that is made without one.
var previewOrigin = render.Origin{URL: "http://muster.example:7480"}

func renderCommand() *cobra.Command {
	var (
		file, member, schema string
		index                int
		state, format        *choice
	)
	command := clientCommand("render [NAME]", "Print the config that an instance would get, with secrets masked", func(s *session, args []string) error {
		switch {
		case file != "" && len(args) == 0:
			return renderFile(s, file, schema, preview.Request{Index: index, State: roster.State(state.value), Format: template.Format(format.value)})
		case member != "" && len(args) == 1:
			config, err := api.Read(s.GetMemberConfig(s.ctx, args[0], member, &api.GetMemberConfigParams{Format: api.ConfigFormat(format.value)}))
			if err != nil {
				return err
			}
			return printResult(s, map[string]string{"config": string(config)}, string(config))
		default:
			return usageError{errors.New("give -f FILE for a spec, or NAME and --member for a member of a declared cluster")}
		}
	})
	command.Example = "  muster render -f prod.yaml --index 2 --state existing   # needs no server\n  muster render prod --member prod-1"
	flags := command.Flags()
	flags.StringVar(&schema, "cloud-init-schema", "", schemaUsage+" [MUSTER_CLOUD_INIT_SCHEMA]")
	must(flags.SetAnnotation("cloud-init-schema", variableAnnotation, []string{"MUSTER_CLOUD_INIT_SCHEMA"}))
	flags.StringVarP(&file, "file", "f", "", "the spec, in YAML or JSON; - reads standard input")
	flags.IntVar(&index, "index", 0, "the seat to render for")
	flags.StringVar(&member, "member", "", "a seat's name or index, or its instance's id or address")
	state = optionalChoiceFlag(command, "state", "by default new for a founder's index, else existing", "new", "existing")
	format = optionalChoiceFlag(command, "format", "by default the one that the templates are written for", "cloud-config", "ignition")
	for _, flag := range []string{"file", "index", "state"} {
		command.MarkFlagsMutuallyExclusive("member", flag)
	}
	return command
}

// optionalChoiceFlag is a choiceFlag that is empty unless it is given.
func optionalChoiceFlag(command *cobra.Command, name, usage string, allowed ...string) *choice {
	c := choiceFlag(command, name, "", usage, allowed...)
	c.value, command.Flag(name).DefValue = "", ""
	return c
}

func renderFile(s *session, file, schema string, q preview.Request) error {
	checker, err := preview.NewChecker(schema)
	if err != nil {
		return usageError{err}
	}
	given, _, err := loadSpec(file)
	if err != nil {
		return err
	}
	rendered, err := checker.Render(previewOrigin, given, q)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	s.warn(rendered.Warnings)
	return printResult(s, api.Rendered{Format: api.ConfigFormat(rendered.Format), Config: rendered.Config, Warnings: rendered.Warnings}, rendered.Config)
}

func (s *session) warn(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(s.err, "warning:", warning)
	}
}
