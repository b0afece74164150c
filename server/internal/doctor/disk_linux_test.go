package doctor

import (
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
