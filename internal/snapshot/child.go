package snapshot

// A snapshot is parsed in a child process. bbolt trusts its file, and one with a right checksum and wrong pages can make it
// fault in a goroutine of its own, recurse for ever or fill the memory. None of that can be recovered from.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime/metrics"
	"time"

	"github.com/muster-boot/muster/internal/kind"
	"github.com/muster-boot/muster/internal/kind/driver"
	"github.com/muster-boot/muster/internal/spec"
)

// taskVariable makes this program the child. Its arguments are then the kind, the file and the time.
const taskVariable = "MUSTER_SNAPSHOT_TASK"

const (
	verifyTask  = "verify"
	prepareTask = "prepare"
)

// Checking a database takes some memory for each page, and must read all of it.
func memoryLimit(size int64) int64 { return 192<<20 + size/16 }

func timeLimit(size int64) time.Duration { return 30*time.Second + time.Duration(size>>22)*time.Second }

// The child is chosen here and not in main, so that it also works in a program that embeds the server.
func init() {
	if task := os.Getenv(taskVariable); task != "" && len(os.Args) == 4 {
		if err := runTask(task, spec.Kind(os.Args[1]), os.Args[2], os.Args[3]); err != nil {
			fmt.Print(err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

func runTask(task string, of spec.Kind, path, at string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	go exitBeyond(memoryLimit(info.Size()))
	if task == verifyTask {
		contents, err := kind.Of(of).VerifySnapshot(file)
		if err != nil {
			return err
		}
		return json.NewEncoder(os.Stdout).Encode(contents)
	}
	now, err := time.Parse(time.RFC3339Nano, at)
	if err != nil {
		return err
	}
	return kind.Of(of).PrepareSnapshot(file, now)
}

// exitBeyond counts what Go has allocated. A limit of the kernel's would count the file too, which bbolt maps.
func exitBeyond(limit int64) {
	used := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(used); used[0].Value.Uint64() > uint64(limit) { //nolint:gosec // a size
			fmt.Printf("reading it takes more than %d MiB", limit>>20)
			os.Exit(1)
		}
	}
}

func verify(s *spec.Spec, file *os.File, origin Origin) (contents driver.Contents, _ error) {
	output, err := inChild(verifyTask, s, file, time.Time{})
	if err == nil {
		err = json.Unmarshal(output, &contents)
	}
	// A daemon sends every snapshot with its checksum.
	if err == nil && contents.Unchecked && (origin == Scheduled || origin == Manual) {
		err = fmt.Errorf("%w: it has no checksum", ErrDamaged)
	}
	return contents, err
}

// inChild returns ErrDamaged if the child refuses the file, or does not survive it.
func inChild(task string, s *spec.Spec, file *os.File, now time.Time) ([]byte, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit(info.Size()))
	defer cancel()
	child := exec.CommandContext(ctx, program, string(s.Kind), file.Name(), now.Format(time.RFC3339Nano)) //nolint:gosec // it is this program
	child.Env = []string{taskVariable + "=" + task, "GORACE=atexit_sleep_ms=0"}
	output, err := child.Output()
	switch _, ran := errors.AsType[*exec.ExitError](err); {
	case !ran:
		return output, err
	case ctx.Err() != nil:
		return nil, fmt.Errorf("%w: reading it takes more than %s", ErrDamaged, timeLimit(info.Size()))
	default:
		return nil, fmt.Errorf("%w: %.200s", ErrDamaged, cmp.Or(string(output), "its pages do not make a database"))
	}
}
