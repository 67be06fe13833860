package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// This package can show only that a value is read. That it has an effect is for a test that runs something, and names the option.
func TestEveryHonouredOptionIsGivenInATestOfItsEffect(t *testing.T) {
	words, word := map[string]bool{}, regexp.MustCompile(`[\w-]+`)
	comment := regexp.MustCompile(`(?m)^\s*(//|#).*`)
	for _, top := range []string{"../../internal", "../../test"} {
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			isTest := strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/testdata/")
			if err != nil || entry.IsDir() || !isTest || strings.Contains(path, "/internal/config/") || strings.HasSuffix(path, "/interop/options_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			for _, w := range word.FindAllString(comment.ReplaceAllString(strings.ReplaceAll(string(text), `\n`, " "), ""), -1) {
				words[w] = true
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, o := range Options {
		if o.Standing == Honoured && !words[o.Name] && (o.Flag == "" || !words["--"+o.Flag]) && (o.Name != "" || !words["-"+o.Short]) {
			t.Errorf("no test gives %s", strings.TrimSpace(o.Name+" "+o.Flag))
		}
	}
}
