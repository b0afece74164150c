//go:build linux || darwin

package hijack

import "golang.org/x/sys/unix"

// unsentBytes bounds what the kernel queues for a peer that isn't keeping up.
// Left alone that grows to megabytes, and every answer has to wait behind them.
const unsentBytes = 256 << 10

func limitUnsent(fd uintptr) {
	// A socket that refuses the option works all the same.
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, unsentBytes)
}
