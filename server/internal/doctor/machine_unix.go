//go:build unix

package doctor

import (
	"fmt"
	"syscall"
)

const (
	// Under leastFiles a node's own files and pools can use them all up.
	leastFiles  = 256
	enoughFiles = 16384
)

// OpenFiles checks this process's limit, which Go has raised as far as it may.
func (d *Doctor) OpenFiles() {
	const (
		check  = "open files"
		remedy = "raise the hard limit: LimitNOFILE=1048576 in systemd, --ulimit nofile=1048576 in Docker, or ulimit -Hn"
	)
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	switch summary := fmt.Sprintf("the limit is %d, and each connection takes one", limit.Cur); {
	case err != nil:
		d.warn(check, "the limit can't be read: "+err.Error(), remedy)
	case limit.Cur < leastFiles:
		d.fail(check, summary, remedy)
	case limit.Cur < enoughFiles:
		d.warn(check, summary, remedy)
	default:
		d.ok(check, "%s", summary)
	}
}
