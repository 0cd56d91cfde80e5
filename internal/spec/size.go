package spec

import "bytes"

// SizeOf estimates the bytes of literals, and the values in them.
func SizeOf(literals map[string]Literal) (size, values int) {
	for name, literal := range literals {
		size, values = size+len(name)+len(literal), values+2
		for _, mark := range []string{",", ":", "["} {
			values += bytes.Count(literal, []byte(mark))
		}
	}
	// Those in strings were counted too.
	return size, min(values, maxValues)
}

// ListingSize estimates the bytes of a Listing, and the values in it.
func (s *Spec) ListingSize() (size, values int) {
	size, values = SizeOf(s.Vars)
	settingBytes, settings := SizeOf(s.Settings)
	size, values = size+settingBytes, values+settings
	add := func(name string, length int) { size, values = size+len(name)+length, values+2 }
	for name := range s.Secrets {
		add(name, len(Mask))
	}
	for name, expression := range s.Bind {
		add(name, len(expression))
	}
	for _, t := range s.Templates {
		add(t.Name, len(t.Content))
	}
	for _, block := range s.Keys {
		for name, value := range block.Values {
			add(name, len(value))
		}
	}
	if s.AWS != nil {
		for _, account := range s.AWS.Accounts {
			add(account, 0)
		}
	}
	return size, values
}
