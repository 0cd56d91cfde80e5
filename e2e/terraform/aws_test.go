//go:build awsprovider

package terraform_test

import (
	"os"
	"path/filepath"
	"testing"
)

// `make validate-examples` runs this, with the provider. validate configures none, so nothing is contacted.
func TestAWSExamplesAreValid(t *testing.T) {
	onEachProgram(t, func(t *testing.T, program string) {
		w := newWorkspace(t, program, os.Getenv("MUSTER_AWS_PLUGINS"))
		w.copyIn(deploy, ".")
		root := w.dir
		for _, example := range []string{"aws-count", "aws-autoscaling"} {
			w.dir = filepath.Join(root, "examples", example)
			w.run("init")
			contains(t, w.run("validate"), "The configuration is valid.")
		}
	})
}
