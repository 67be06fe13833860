// Command portable type-checks ./cmd/weft in the folder above for each architecture that it is given.
// That takes seconds, where compiling for them takes minutes.
package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	log.SetFlags(0)
	root, err := filepath.Abs("..")
	if err != nil {
		log.Fatal(err)
	}
	sound := true
	for _, arch := range os.Args[1:] {
		sound = check(root, arch) && sound
	}
	if !sound {
		os.Exit(1)
	}
}

func check(root, arch string) (sound bool) {
	loaded, err := packages.Load(&packages.Config{
		// Asking for the syntax of every dependency keeps go list from compiling them.
		Mode: packages.LoadAllSyntax&^packages.NeedTypesInfo | packages.NeedModule,
		Dir:  root,
		Env:  append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch),
		ParseFile: func(files *token.FileSet, name string, text []byte) (*ast.File, error) {
			file, err := parser.ParseFile(files, name, text, parser.SkipObjectResolution)
			if err == nil && !strings.HasPrefix(name, root+"/") {
				dropBodies(file)
			}
			return file, err
		},
	}, "./cmd/weft")
	if err != nil {
		log.Fatal(err)
	}
	sound = true
	for pkg := range packages.Postorder(loaded) {
		for _, problem := range pkg.Errors {
			// Libraries have type errors from their dropped bodies.
			if problem.Kind != packages.TypeError || pkg.Module != nil && pkg.Module.Main {
				log.Printf("%s: %v", arch, problem)
				sound = false
			}
		}
	}
	return sound
}

func dropBodies(file *ast.File) {
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
}
