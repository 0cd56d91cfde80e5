package testenv

import (
	"encoding/json"
	"fmt"
)

// Lost names the first value of the JSON then that now lacks, or returns "". An object may gain fields, and a list may grow at its end.
// Text that is not JSON must be equal.
func Lost(then, now string) string { return lost("$", json.RawMessage(then), json.RawMessage(now)) }

func lost(path string, then, now json.RawMessage) string {
	before, after := parts(then), parts(now)
	if before == nil || after == nil {
		if string(then) != string(now) {
			return path
		}
		return ""
	}
	for name, value := range before {
		if where := lost(path+name, value, after[name]); where != "" {
			return where
		}
	}
	return ""
}

// parts returns what an object or a list holds, and nil for anything else.
func parts(value json.RawMessage) map[string]json.RawMessage {
	var (
		object map[string]json.RawMessage
		list   []json.RawMessage
		all    = map[string]json.RawMessage{}
	)
	if json.Unmarshal(value, &object) != nil && json.Unmarshal(value, &list) != nil {
		return nil
	}
	for name, part := range object {
		all["."+name] = part
	}
	for at, part := range list {
		all[fmt.Sprintf("[%d]", at)] = part
	}
	return all
}
