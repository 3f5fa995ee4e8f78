//go:build unix

package service

import "golang.org/x/sys/unix"

// freeSpace returns the bytes that this user may still write in a folder.
func freeSpace(folder string) (uint64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(folder, &stat)
	return uint64(stat.Bavail) * uint64(stat.Bsize), err //nolint:unconvert // the types differ by system
}
