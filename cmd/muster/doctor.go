package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster-boot/muster/internal/api"
	"github.com/muster-boot/muster/internal/version"
)

func doctorCommand() *cobra.Command {
	command := clientCommand("doctor NAME", "Check reach, TLS, versions and the public URL, and say how to mend each fault", func(s *session, args []string) error {
		report, err := api.Decode[api.Examination](s.ExamineCluster(s.ctx, args[0]))
		if err != nil {
			return err
		}
		if report.Version != version.String() {
			report.Findings = append(report.Findings, api.Finding{
				Check: "version", Verdict: api.VerdictWarning, Mend: "install the same release on both",
				Detail: fmt.Sprintf("this command is muster %s, and the server is %s", version.String(), report.Version),
			})
		}
		var faults int
		for _, f := range report.Findings {
			if f.Verdict == api.VerdictFault {
				faults++
			}
		}
		if err := printResult(s, report, findingsText(report.Findings)); err != nil || faults == 0 {
			return err
		}
		return fmt.Errorf("faults found in %s: %d", args[0], faults)
	})
	command.Long = command.Short + ".\nThe checks run on the server, and change nothing. It exits with 1 if it finds a fault; a warning alone does not fail it."
	return command
}
