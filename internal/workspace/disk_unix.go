//go:build unix

package workspace

import "golang.org/x/sys/unix"

// Full reports whether the slot's disk is nearly out of space or of inodes.
func (s *Slot) Full() bool {
	var fs unix.Statfs_t
	if unix.Statfs(s.Dir, &fs) != nil || fs.Blocks == 0 {
		return false
	}
	outOfSpace := fs.Bavail*uint64(fs.Bsize) < 256<<10
	outOfInodes := fs.Files > 0 && fs.Ffree < 16
	return outOfSpace || outOfInodes
}
