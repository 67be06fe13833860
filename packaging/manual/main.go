// Command manual writes weft's manual pages and shell completions from its commands. It is not part of the binary.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"weft/internal/cli"
)

func main() {
	log.SetFlags(0)
	var e edition
	flag.StringVar(&e.version, "version", "", "the version in each page's footer")
	flag.StringVar(&e.date, "date", "", "the date in each page's footer")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: manual -version VERSION -date DATE PAGES_FOLDER COMPLETIONS_FOLDER")
	}
	root := cli.Commands()
	if err := errors.Join(writePages(root, e, flag.Arg(0)), writeCompletions(root, flag.Arg(1))); err != nil {
		log.Fatal(err)
	}
}

func writePages(cmd *cobra.Command, e edition, folder string) error {
	err := os.WriteFile(filepath.Join(folder, pageName(cmd)+".1"), page(cmd, e), 0o644)
	for _, child := range children(cmd) {
		err = errors.Join(err, writePages(child, e, folder))
	}
	return err
}

func writeCompletions(root *cobra.Command, folder string) error {
	return errors.Join(
		root.GenBashCompletionFileV2(filepath.Join(folder, "weft.bash"), true),
		root.GenZshCompletionFile(filepath.Join(folder, "weft.zsh")),
		root.GenFishCompletionFile(filepath.Join(folder, "weft.fish"), true),
	)
}
