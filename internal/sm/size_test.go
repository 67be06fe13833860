package sm

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// A struct that gathers everything hides who owns what.
func TestNoStructHasOverTwentyFields(t *testing.T) {
	paths, _ := filepath.Glob("*.go")
	structs := 0
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && !strings.HasSuffix(path, "_test.go") {
				if s, ok := spec.Type.(*ast.StructType); ok {
					if structs++; s.Fields.NumFields() > 20 {
						t.Errorf("%s has %d fields", spec.Name, s.Fields.NumFields())
					}
				}
			}
		}
	}
	if structs == 0 {
		t.Error("no struct was found")
	}
}
