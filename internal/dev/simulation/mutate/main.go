// Command mutate takes out one condition of the rules at a time, and fails unless the simulation notices.
//
// The checkout is not changed: the compiler reads altered copies of the files, in which a variable of the environment
// chooses the mutant. So one build serves for all. Run it from the root of the module; arguments choose mutants by name.
package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	variable   = "MUSTER_MUTANT"
	simulation = "./internal/dev/simulation"
)

// Seeds count from 1, so the one that fails is the number of schedules that it took.
var violation = regexp.MustCompile(`seed (\d+): (.*)`)

func main() {
	schedules := flag.String("schedules", "300000", "after how many schedules a mutant has survived")
	flag.Parse()
	if err := run(*schedules, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(schedules string, chosen []string) error {
	work, err := os.MkdirTemp("", "muster-mutants-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	mutants, files, err := mutate(".")
	if err != nil {
		return err
	}
	program, err := build(work, files)
	if err != nil {
		return err
	}
	var survivors []string
	for _, m := range mutants {
		if len(chosen) > 0 && !slices.Contains(chosen, m.name) {
			continue
		}
		command := exec.Command(program, "-test.run", "Schedules", "-test.timeout", "0", "-schedules", schedules)
		command.Env = append(os.Environ(), variable+"="+m.name)
		output, _ := command.Output() // it fails where the mutant is caught
		if caught := violation.FindSubmatch(output); caught != nil {
			fmt.Printf("%-22s %7s  %.70s\n%32s%.110s\n", m.name, caught[1], m.what, "", caught[2])
		} else {
			fmt.Printf("%-22s %7s  %.70s\n", m.name, "ALIVE", m.what)
			survivors = append(survivors, m.name)
		}
	}
	if len(survivors) > 0 {
		return fmt.Errorf("the simulation does not notice: %s", strings.Join(survivors, ", "))
	}
	return nil
}

// build compiles the simulation's tests against the altered files.
func build(work string, files map[string][]byte) (program string, err error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, text := range files {
		copied := filepath.Join(work, strings.ReplaceAll(path, "/", "-"))
		if err := os.WriteFile(copied, text, 0o600); err != nil {
			return "", err
		}
		overlay.Replace[path] = copied
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(work, "overlay.json"), text, 0o600); err != nil {
		return "", err
	}
	program = filepath.Join(work, "test")
	if output, err := exec.Command("go", "test", "-c", "-vet=off", "-overlay", filepath.Join(work, "overlay.json"), "-o", program, simulation).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the mutants: %w\n%s", err, bytes.TrimSpace(output))
	}
	return program, nil
}
