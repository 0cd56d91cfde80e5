package roll

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-exec/tfexec"
)

// Arguments are the user's own options for Terraform.
type Arguments struct {
	plan  []tfexec.PlanOption
	apply []tfexec.ApplyOption
	// variables are those of plan again, for a program that wants them at apply.
	variables []tfexec.ApplyOption
}

// ParseArguments reads options as Terraform does. It refuses those that would change what a step takes down.
func ParseArguments(words []string) (Arguments, error) {
	var a Arguments
	flags := flag.NewFlagSet("terraform", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("var", "", func(value string) error {
		a.plan, a.variables = append(a.plan, tfexec.Var(value)), append(a.variables, tfexec.Var(value))
		return nil
	})
	flags.Func("var-file", "", func(path string) error {
		a.plan, a.variables = append(a.plan, tfexec.VarFile(path)), append(a.variables, tfexec.VarFile(path))
		return nil
	})
	lock, lockTimeout := flags.Bool("lock", true, ""), flags.Duration("lock-timeout", time.Duration(0), "")
	parallelism, refresh := flags.Int("parallelism", 10, ""), flags.Bool("refresh", true, "")
	// A roll does these anyway.
	flags.Bool("input", false, "")
	flags.Bool("no-color", false, "")
	flags.Bool("auto-approve", false, "")

	err := flags.Parse(words)
	if err == nil && flags.NArg() > 0 {
		err = errors.New("an argument is not an option") // it is not repeated, as it may be half of a secret
	}
	if err != nil {
		return a, fmt.Errorf("after --, a roll takes -var, -var-file, -lock, -lock-timeout, -parallelism and -refresh: %w", err)
	}
	a.plan = append(a.plan, tfexec.Lock(*lock), tfexec.LockTimeout(lockTimeout.String()), tfexec.Parallelism(*parallelism), tfexec.Refresh(*refresh))
	a.apply = []tfexec.ApplyOption{tfexec.Lock(*lock), tfexec.LockTimeout(lockTimeout.String()), tfexec.Parallelism(*parallelism)}
	return a, nil
}

// takesVariablesAtApply reports whether the program compares a saved plan's variables with those that it is given, terraform.tfvars included.
// One that does fails without the user's own, and an older one refuses them.
func takesVariablesAtApply(program string, version []int) bool {
	since := []int{1, 10}
	if strings.Contains(filepath.Base(program), "tofu") {
		since = []int{1, 9}
	}
	return slices.Compare(version, since) >= 0
}
