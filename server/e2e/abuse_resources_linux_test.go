package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// mountSmallDisk reports whether it could, which takes root.
func mountSmallDisk(t *testing.T, folder string) bool {
	if err := unix.Mount("tmpfs", folder, "tmpfs", 0, "size=32m"); err != nil {
		t.Logf("a limit on the size of files stands in for a full disk, since mounting one failed: %v", err)
		return false
	}
	t.Cleanup(func() { check(t, unix.Unmount(folder, unix.MNT_DETACH)) })
	return true
}

func fillDisk(t *testing.T, folder string) (free func()) {
	t.Helper()
	ballast, err := os.Create(filepath.Join(folder, "ballast"))
	check(t, err)
	defer ballast.Close()
	if _, err := io.Copy(ballast, rand.Reader); !errors.Is(err, unix.ENOSPC) {
		t.Fatal(err)
	}
	return func() { check(t, os.Remove(ballast.Name())) }
}

func TestAbuseByAFullDisk(t *testing.T) {
	for _, tier := range []string{"sql", "store"} {
		t.Run("wal "+tier, func(t *testing.T) {
			n := newNode(t, "--wal", tier)
			mounted := mountSmallDisk(t, n.folder)
			n.start()
			v := newVictim(n)
			v.publish("full", "before", "before")

			v.outage.Store(true)
			var free func()
			if mounted {
				free = fillDisk(t, n.folder)
			} else {
				free = v.limit(unix.RLIMIT_FSIZE, 0)
			}
			// The database may have some room left inside its files.
			acked, last := "before\n", ""
			eventually(t, "a write is refused", func() bool {
				last = rand.Text()
				status, answer := v.request(http.MethodPost, "/v1/rooms/full/messages", publishBody(last, last))
				if status == http.StatusOK {
					acked += last + "\n"
				} else if !strings.Contains(string(answer), `"unavailable"`) {
					t.Fatalf("got %d %s, want unavailable", status, answer)
				}
				return status != http.StatusOK
			})
			wantSameText(t, "while the disk is full", v.tail("full"), acked)
			v.await(&v.stderr, "failed")
			if mounted {
				v.await(&v.stderr, "no space left")
			}
			t.Logf("the log says: %.600s", v.stderr.String())

			free()
			v.servesBystander()
			v.publish("full", last, last)
			v.recovers()
			v.start()
			wantSameText(t, "after a restart", v.tail("full"), acked+last+"\n")
		})
	}
}

func TestAbuseByUsingUpFileDescriptors(t *testing.T) {
	const files = 256
	// Each write needs a new descriptor, for its object.
	v := newVictim(startNode(t, "--wal", "store"))
	v.limit(unix.RLIMIT_NOFILE, files)
	var held []net.Conn
	holdAnother := func() {
		token := userToken(fmt.Sprint("user ", len(held)))
		held = append(held, v.connect("GET /v1/rooms/loud/sse?token="+token+" HTTP/1.1\r\nHost: chat\r\n\r\n"))
	}
	for range 2 * files {
		holdAnother()
	}
	v.servesBystander()

	// In the rush itself, some connections are closed with no answer.
	answer := func(request string) (text string) {
		eventually(t, "a new connection is answered", func() bool {
			all, _ := io.ReadAll(v.connect(request + "\r\nHost: chat\r\nConnection: close\r\n\r\n"))
			text = string(all)
			return text != ""
		})
		return text
	}
	// Storage may give back a descriptor, which lets one more in.
	turnedAway := func(request, statusIfLetIn string) (text string) {
		eventually(t, "a new connection is turned away", func() bool {
			text = answer(request)
			letIn := strings.HasPrefix(text, "HTTP/1.1 "+statusIfLetIn)
			if letIn {
				holdAnother()
			}
			return !letIn
		})
		return text
	}
	wantParts(t, answer("GET /healthz HTTP/1.1"), " 200 ")
	wantParts(t, turnedAway("GET /readyz HTTP/1.1", "200"), " 503 ")
	wantParts(t, turnedAway("GET /v1/rooms/quiet/events HTTP/1.1", "401"), " 503 ", "Retry-After", `"unavailable"`, "connections")
	wantParts(t, turnedAway("GET /v1/rooms/quiet/sse HTTP/1.1\r\nAccept: text/event-stream", "401"), " 200 ", "retry:")
	v.await(&v.stderr, "ulimit -n")

	for _, conn := range held {
		_ = conn.Close()
	}
	v.dropsConnections()
	v.recovers()
}
