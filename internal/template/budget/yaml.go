package budget

import "strings"

const (
	// go-yaml makes at most two nodes for each mark, as in {a,b}.
	bytesPerMark = 2 * 168
	stepsPerMark = 15
)

// ReadYAML charges for parsing text with go-yaml, which cannot be stopped, and whose tree can be 170 times the size of the text.
func (b *Budget) ReadYAML(text string) error {
	marks := YAMLMarks(text)
	return b.Borrow(Steps(marks*stepsPerMark+len(text)/4), marks*bytesPerMark+2*len(text)+tagBytes(text))
}

// YAMLMarks counts the characters that can begin a value or a comment. Only the parser could tell which of them are in strings.
func YAMLMarks(text string) (marks int) {
	for i := range len(text) {
		switch text[i] {
		case ',', ':', '[', '{', '?':
			marks++
		case '#':
			if i == 0 || text[i-1] != '#' {
				marks++
			}
		case '-':
			// YAML has line ends outside ASCII too.
			if i+1 == len(text) || text[i+1] <= ' ' || text[i+1] > '~' {
				marks++
			}
		}
	}
	return marks
}

// tagBytes allows for %TAG, whose prefix is copied into every tag that uses it.
func tagBytes(text string) (bytes int) {
	if !strings.Contains(text, "%TAG") {
		return 0
	}
	for line := range strings.Lines(text) {
		if strings.Contains(line, "%TAG") {
			bytes += len(line)
		}
	}
	return bytes * strings.Count(text, "!")
}
