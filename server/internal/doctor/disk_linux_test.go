package doctor

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestFileSystems(t *testing.T) {
	examine(func(d *Doctor) { d.disk("store", "/dev/shm") }).want(t, Warn, "store", "in memory")

	on := func(kind uint32, freeBytes uint64) findings {
		return examine(func(d *Doctor) { d.fileSystem("store", "/data", kind, freeBytes) })
	}
	on(unix.OVERLAYFS_SUPER_MAGIC, 1<<40).want(t, Warn, "store", "volume")
	on(unix.NFS_SUPER_MAGIC, 1<<40).want(t, Warn, "store", "network")
	on(unix.EXT4_SUPER_MAGIC, 1<<20).want(t, Warn, "store", "1.0 MiB free")
	if found := on(unix.EXT4_SUPER_MAGIC, 1<<40); len(found) > 0 {
		t.Errorf("an ordinary disk: %q", found)
	}
}

func TestAReadOnlySQLiteFileFails(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "meta.db")
	s := Storage{Meta: "sqlite:" + path, SQLitePath: path, Store: "file:" + folder}
	deploy(t, s)
	check(os.Chmod(filepath.Dir(folder), 0o755))
	check(os.Chmod(folder, 0o777))
	check(os.Chmod(path, 0o444))

	// Root may write any file, so this thread acts as nobody.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	check(unix.Setfsuid(65534))
	defer func() { check(unix.Setfsuid(os.Geteuid())) }()
	examineStorage(t, s).want(t, Fail, "database", "can't be written", "the server's user")
}
