package doctor

import (
	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

const lowDiskBytes = 512 << 20

// disk reports what is wrong with the file system under a folder, if anything.
func (d *Doctor) disk(check, folder string) {
	var stat unix.Statfs_t
	if unix.Statfs(folder, &stat) == nil {
		d.fileSystem(check, folder, uint32(stat.Type), stat.Bavail*uint64(stat.Bsize))
	}
}

func (d *Doctor) fileSystem(check, folder string, kind uint32, freeBytes uint64) {
	switch kind {
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		d.warn(check, folder+" is in memory, so a restart of the machine loses it", "move it to a disk")
	case unix.OVERLAYFS_SUPER_MAGIC:
		d.warn(check, folder+" is in a container's own layer, and goes when the container does", "mount a volume there")
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC:
		d.warn(check, folder+" is on a network file system, whose locks and syncs can't be relied on", "move it to a local or block disk")
	}
	if freeBytes < lowDiskBytes && kind != unix.RAMFS_MAGIC { // which has no size
		d.warn(check, folder+" has only "+humanize.IBytes(freeBytes)+" free, and writes fail when that is gone", "free some space, or enlarge the disk")
	}
}
