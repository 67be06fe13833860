package config

import (
	"cmp"
	goflag "flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = goflag.Bool("update", false, "rewrite the tables in docs/configuration.md")

const (
	referencePage = "../../docs/configuration.md"
	generatedFrom = "<!-- `go test ./internal/config -update` writes the rest of this page. -->\n"
)

func code(words ...string) string {
	words = slices.DeleteFunc(words, func(word string) bool { return strings.Trim(word, "-") == "" && word != "-1" })
	if len(words) == 0 {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

func reference() string {
	var page strings.Builder
	for _, topic := range topics {
		file, _, _ := strings.Cut(topic.page, "#")
		fmt.Fprintf(&page, "\n## %s\n\nSee [%s](%s).\n\n| Option | Flag | Value | Default | Meaning |\n|---|---|---|---|---|\n", topic.title, file, topic.page)
		for _, o := range topic.options {
			name, kind, initial, meaning := code(o.Name), o.Kind(), cmp.Or(o.Default, code(o.initial())), o.Meaning()
			if o.IsExtra {
				name += " †"
			}
			if o.Name == "" {
				kind, initial = "", ""
			}
			if o.IsNegative {
				meaning += " (the flag means FALSE)"
			}
			if o.Standing != Honoured {
				meaning += fmt.Sprintf(". **%s**: %s", o.Standing, o.Why)
			}
			fmt.Fprintf(&page, "| %s | %s | %s | %s | %s |\n", name, code("-"+o.Short, "--"+o.Flag), kind, initial, strings.ReplaceAll(meaning, "|", `\|`))
		}
	}
	page.WriteString("\n## NVIDIA's options\n\n| Named in the warning if | Protects | Options |\n|---|---|---|\n")
	for _, group := range vendorGroups {
		fmt.Fprintf(&page, "| %s | %s | %s |\n", cmp.Or(group.when, "never: they tune one above, or that manager's insides"),
			map[bool]string{true: "yes"}[group.protects], code(strings.Fields(group.names)...))
	}
	return page.String()
}

func TestTheReferencePageComesFromTheTable(t *testing.T) {
	page, err := os.ReadFile(referencePage)
	if err != nil {
		t.Fatal(err)
	}
	prose, tables, _ := strings.Cut(string(page), generatedFrom)
	if *update {
		err = os.WriteFile(referencePage, []byte(prose+generatedFrom+reference()), 0o644)
	}
	if err != nil || !*update && tables != reference() {
		t.Error("run go test ./internal/config -update;", err)
	}
}
