package e2e

import (
	"fmt"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTailEscapesControlsOnlyOnATerminal(t *testing.T) {
	const text = "a\x1b[2Jb\u009b\tc\rd\nforged"
	n := startNode(t)
	n.command(nil, "send", "general", text).succeed()
	wantSameText(t, "in a pipe", n.tail("general"), text+"\n")

	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	defer screen.Close()
	check(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	check(t, err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)

	cmd := roomlog(t, n.folder, nil, "tail", "general", "--no-follow", "--url", n.url, "--token", adminToken)
	cmd.Stdout = terminal
	start(t, cmd).succeed()
	check(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // It ends in an error, as the terminal has closed.
	wantSameText(t, "on a terminal", string(shown), `a\u001b[2Jb\u009b`+"\t"+`c\u000dd\nforged`+"\r\n")
}
