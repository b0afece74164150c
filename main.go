// Roomlog is a realtime backend for chat rooms. Run "roomlog --help" for its commands.
package main

import (
	"os"

	"github.com/roomlog/roomlog/server/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
