// Package hijack takes long-lived connections over from net/http.
package hijack

import (
	"bytes"
	"net"
	"net/http"
	"syscall"
)

// Conn returns a request's connection, and what net/http has already read from
// it beyond the request.
func Conn(w http.ResponseWriter) (conn net.Conn, early []byte, _ error) {
	conn, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, nil, err
	}
	if buffered, _ := buffers.Peek(buffers.Reader.Buffered()); len(buffered) > 0 {
		early = bytes.Clone(buffered)
	}

	socket := conn
	if tls, ok := conn.(interface{ NetConn() net.Conn }); ok {
		socket = tls.NetConn()
	}
	if socket, ok := socket.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(limitUnsent)
		}
	}
	return conn, early, nil
}
