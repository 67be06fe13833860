package config

import "strings"

// placeholderMark ends a line that only OpenSM acts on.
const placeholderMark = "unset in weft"

// placeholder is the line of an option that is not set, and whose default
// differs between the managers. Scripts edit the lines of OpenSM's template,
// so it cannot be a comment. OpenSM reads its own default from it, and weft
// skips it until either the value or the mark is changed.
func (o *Option) placeholder() string { return o.Name + " " + o.stock + " # " + placeholderMark }

func isPlaceholder(line string) (name string, is bool) {
	_, comment, _ := strings.Cut(line, "#")
	if strings.Join(strings.Fields(comment), " ") != placeholderMark {
		return "", false
	}
	name, value := splitLine(line)
	o := lookup(name)
	return name, o != nil && o.stock != "" && value == o.stock
}
