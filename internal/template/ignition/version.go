package ignition

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/coreos/ignition/v2/config/v3_5"
	"github.com/coreos/ignition/v2/config/v3_5/types"
)

// encode writes a config under the lowest spec version that reads all of it back,
// since an image's Ignition refuses versions newer than itself.
func encode(config types.Config) ([]byte, error) {
	for minor := int64(0); ; minor++ {
		config.Ignition.Version = fmt.Sprintf("3.%d.0", minor)
		whole, err := json.Marshal(config)
		var out []byte
		if err == nil {
			out, err = prune(whole)
		}
		if err != nil {
			return nil, &Error{Part: "the merged config", Message: err.Error()}
		}
		if minor == types.MaxVersion.Minor || readsBack(out, whole, config.Ignition.Version) {
			return append(out, '\n'), nil
		}
	}
}

// readsBack reports whether text is valid under its version, and loses no field of whole to it.
func readsBack(text, whole []byte, version string) bool {
	config, _, err := v3_5.ParseCompatibleVersion(text)
	if err != nil {
		return false
	}
	config.Ignition.Version = version
	again, err := json.Marshal(config)
	return err == nil && bytes.Equal(again, whole)
}

// prune drops the empty objects that Go writes for unset structs, which older versions would report as unknown keys.
func prune(value json.RawMessage) (json.RawMessage, error) {
	var err error
	switch value[0] {
	case '{':
		var fields map[string]json.RawMessage
		if err = json.Unmarshal(value, &fields); err != nil {
			return nil, err
		}
		for key, field := range fields {
			if fields[key], err = prune(field); err != nil {
				return nil, err
			}
			if string(fields[key]) == "{}" {
				delete(fields, key)
			}
		}
		return json.Marshal(fields)
	case '[':
		var items []json.RawMessage
		if err = json.Unmarshal(value, &items); err != nil {
			return nil, err
		}
		for i, item := range items {
			if items[i], err = prune(item); err != nil {
				return nil, err
			}
		}
		return json.Marshal(items)
	default:
		return value, nil
	}
}
