//go:build !unix

package cli

import "net"

func descriptorOf(net.Conn) (descriptor, limit uint64, known bool) { return 0, 0, false }
