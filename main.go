// Command sekali stands between payment providers and a shop, and tells the shop of each payment once.
package main

import (
	"os"

	"github.com/sekali/sekali/internal/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdout, os.Stderr))
}
