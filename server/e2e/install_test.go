package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Both copies hold the last commit, so a file that the build needs and git lacks fails this.
func TestInstallOutsideTheCheckout(t *testing.T) {
	root, err := filepath.Abs("../..")
	check(t, err)
	if exec.CommandContext(t.Context(), "git", "-C", root, "cat-file", "-e", "HEAD:main.go").Run() != nil {
		t.Skip("this is not a git checkout")
	}
	// They take turns in one folder, so that the second build comes from Go's cache.
	source, archive := filepath.Join(t.TempDir(), "roomlog"), filepath.Join(t.TempDir(), "roomlog.tar")
	for name, steps := range map[string][][]string{
		"archive": {{"git", "-C", root, "archive", "--output", archive, "HEAD"}, {"tar", "-xf", archive}},
		"git URL": {{"git", "clone", "--depth", "1", "file://" + filepath.ToSlash(root), "."}},
	} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			check(t, os.Mkdir(source, 0o700))
			defer os.RemoveAll(source)
			for _, step := range append(steps, []string{"go", "install", "."}) {
				cmd := exec.CommandContext(t.Context(), step[0], step[1:]...)
				cmd.Dir, cmd.Env = source, append(os.Environ(), "GOBIN="+bin, "CGO_ENABLED=0")
				if output, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", strings.Join(step, " "), err, output)
				}
			}
			check(t, os.RemoveAll(source))

			t.Setenv("ROOMLOG_TEST_BINARY", filepath.Join(bin, "roomlog"))
			n := startNode(t)
			n.send("general", "installed\n")
			n.stop()
			n.start()
			wantSameText(t, "after a restart", n.tail("general"), "installed\n")
		})
	}
}
