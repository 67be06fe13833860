// Package docs_test holds the manual to the files that it names.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"weft/test/expect"
)

const root = "../.."

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	code        = regexp.MustCompile("(?m)^    .*|`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, page))
	expect.NoError(t, err)
	return fenced.ReplaceAllString(string(text), "")
}

// find gives paths from the root.
func find(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil || paths == nil {
		t.Fatalf("found no %s: %v", pattern, err)
	}
	for i := range paths {
		paths[i] = strings.TrimPrefix(paths[i], root+"/")
	}
	return paths
}

// hasAnchor spells headings as GitHub does.
func hasAnchor(text, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		if strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range append(find(t, "docs/*.md"), find(t, "*.md")...) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(prose(t, page), ""), -1) {
			file, anchor, target := match[1], match[2], page
			if strings.Contains(file, "://") {
				continue
			}
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !hasAnchor(prose(t, target), anchor) {
				t.Errorf("%s links to %s, which has no heading #%s", page, target, anchor)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	_, table, _ := strings.Cut(prose(t, "README.md"), "## Documentation")
	for _, page := range find(t, "docs/*.md") {
		if !strings.Contains(table, "("+page+")") {
			t.Errorf("the README's table lacks %s", page)
		}
	}
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	_, table, _ := strings.Cut(prose(t, "docs/architecture.md"), "## Packages")
	for _, folder := range find(t, "internal/*") {
		if !strings.Contains(table, "`"+filepath.Base(folder)+"`") {
			t.Errorf("docs/architecture.md lacks %s", folder)
		}
	}
}

func TestEachMessageHasAdvice(t *testing.T) {
	noAdvice := regexp.MustCompile(`^(|(Nothing|See|The message|The line)\b.*)$`)
	rows := regexp.MustCompile("(?m)^\\| (`[^|]+`) \\|.*\\|([^|]*)\\|$").FindAllStringSubmatch(prose(t, "docs/messages.md"), -1)
	if rows == nil {
		t.Fatal("docs/messages.md has no codes")
	}
	for _, row := range rows {
		if noAdvice.MatchString(strings.TrimSpace(row[2])) {
			t.Errorf("%s needs advice that a person can follow, and has %q", row[1], row[2])
		}
	}
}
