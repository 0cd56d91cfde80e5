package machine

import (
	"context"
	"errors"
	"os/exec"
)

// group has no daemon. Its Settings are the instance's facts.
type group struct{}

func (group) name() string { return "group" }

func (group) version(context.Context) string { return "" }

// raftLog matches nothing, since nothing makes the data folder.
func (group) raftLog() string { return "*" }

func (group) configured(files map[string]string) Settings {
	return facts(files)
}

func (group) take(string) answer { return answer{} }

func (group) describe(settings Settings) (name, clientURL string) { return settings["MUSTER_NAME"], "" }

func (group) command(context.Context, Settings) (*exec.Cmd, error) {
	return nil, errors.New("an instance of a group runs no daemon")
}
