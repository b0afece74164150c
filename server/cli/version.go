package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is stamped by the Makefile.
var version string

type versionCommand struct{}

func (versionCommand) Run(console *console) error {
	_, err := fmt.Fprintf(console.out, "roomlog %s %s %s/%s\n", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return err
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
