package fault_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weft/internal/fault"
)

// inspectProduct visits the syntax of every file under internal that is no test.
func inspectProduct(t *testing.T, visit func(node ast.Node, at token.Position)) {
	t.Helper()
	files := token.NewFileSet()
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			visit(node, files.Position(node.Pos()))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheManualExplainsEveryCodeAndNoOther(t *testing.T) {
	manual, err := os.ReadFile("../../docs/messages.md")
	if err != nil {
		t.Fatal(err)
	}
	// explained says of each code whether it is marked as holding back SUBNET UP.
	explained := map[fault.Code]bool{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]+`) \\|([^|]*)\\| \\S").FindAllStringSubmatch(string(manual), -1) {
		for code := range strings.SplitSeq(row[1], ", ") {
			explained[fault.Code(strings.Trim(code, "`"))] = strings.Contains(row[2], "●")
		}
	}
	inspectProduct(t, func(node ast.Node, at token.Position) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || spec.Type == nil || len(spec.Values) != 1 {
			return
		}
		if kind := types.ExprString(spec.Type); kind != "fault.Code" && (kind != "Code" || filepath.Dir(at.Filename) != "../fault") {
			return
		}
		code := fault.Code(strings.Trim(types.ExprString(spec.Values[0]), `"`))
		if marked, known := explained[code]; !known || marked != code.Blocks() {
			t.Errorf("%v: docs/messages.md lacks %s, or marks it wrongly", at, code)
		}
		delete(explained, code)
	})
	for code := range explained {
		t.Errorf("docs/messages.md explains %s, which does not exist", code)
	}
}

func TestEveryWarningHasACode(t *testing.T) {
	isLogger, warnings := regexp.MustCompile(`(?i)log(ger)?(\(\))?$|\.With\(`), 0
	inspectProduct(t, func(node ast.Node, at token.Position) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) == 0 {
			return
		}
		method, ok := call.Fun.(*ast.SelectorExpr)
		if !ok || !isLogger.MatchString(types.ExprString(method.X)) {
			return
		}
		name := strings.TrimSuffix(method.Sel.Name, "Context")
		isGrave := func(arg ast.Expr) bool {
			return slices.Contains([]string{"slog.LevelWarn", "slog.LevelError"}, types.ExprString(arg))
		}
		if name != "Warn" && name != "Error" && (name != "Log" && name != "LogAttrs" || !slices.ContainsFunc(call.Args, isGrave)) {
			return
		}
		if warnings++; !strings.HasSuffix(types.ExprString(call.Args[len(call.Args)-1]), ".Attr()") {
			t.Errorf("%v: the last argument is not a fault.Code's Attr()", at)
		}
	})
	if warnings == 0 {
		t.Error("found no warning to check")
	}
}
