// Command weft is an InfiniBand subnet manager.
package main

import (
	"os"

	"weft/internal/cli"
)

func main() { os.Exit(cli.Main()) }
