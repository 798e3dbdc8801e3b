// Package depot is the storage that a fleet shares: a folder, or a bucket that speaks S3.
package depot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/keepcut/keepcut/internal/base/atomicfile"
)

// A Depot holds objects by slash-separated keys. A reader sees all of an object or none of it.
type Depot interface {
	Put(ctx context.Context, key string, data []byte) error
	// Get returns an error that is fs.ErrNotExist if there is no such object.
	Get(ctx context.Context, key string) ([]byte, error)
	// Delete succeeds even if there is no such object.
	Delete(ctx context.Context, key string) error
	// Secrets returns the depot's credentials. The map's keys are names that redact.Likely treats as secret.
	Secrets() map[string]string
}

// Open returns the depot at a place, which is a folder that exists or s3://BUCKET/PREFIX.
func Open(ctx context.Context, place string) (Depot, error) {
	if rest, ok := strings.CutPrefix(place, "s3://"); ok {
		return openBucket(ctx, rest)
	}
	if strings.Contains(place, "://") {
		return nil, errors.New("a store is a folder or s3://BUCKET/PREFIX; give a server's address in AWS_ENDPOINT_URL")
	}
	// The folder is not created here, because that would hide a network share that is not mounted.
	info, err := os.Stat(place)
	if err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %s; create it, or mount the one that the fleet shares", place)
	}
	dir, err := filepath.Abs(place)
	return Folder{dir, info.Mode() & (0o770 | fs.ModeSetgid)}, err
}

// A Folder is a depot on a file system. Objects get the owner and group permissions of Dir, and no permissions for others.
type Folder struct {
	Dir  string
	mode fs.FileMode
}

func checkKey(key string) error {
	if !filepath.IsLocal(key) {
		return fmt.Errorf("%q is not a key", key)
	}
	return nil
}

// path returns an object's file name. The error is never fs.ErrNotExist, because an
// unmounted folder does not prove that the object is absent.
func (f Folder) path(key string) (string, error) {
	if _, err := os.Stat(f.Dir); errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the folder %s has gone; mount it again", f.Dir)
	}
	return filepath.Join(f.Dir, key), checkKey(key)
}

// Put implements Depot.
func (f Folder) Put(_ context.Context, key string, data []byte) error {
	path, err := f.path(key)
	if err == nil {
		err = f.mkdir(filepath.Dir(path))
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data, f.mode&0o660)
}

func (f Folder) mkdir(dir string) error {
	if _, err := os.Stat(dir); err == nil || dir == f.Dir {
		return err
	}
	err := f.mkdir(filepath.Dir(dir))
	if err == nil {
		err = os.Mkdir(dir, f.mode)
	}
	if errors.Is(err, fs.ErrExist) { // another worker was quicker
		return nil
	}
	if err != nil {
		return err
	}
	return os.Chmod(dir, f.mode) // Mkdir's mode was reduced by the umask
}

// Get implements Depot.
func (f Folder) Get(_ context.Context, key string) ([]byte, error) {
	path, err := f.path(key)
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Delete implements Depot.
func (f Folder) Delete(_ context.Context, key string) error {
	path, err := f.path(key)
	if err == nil {
		err = os.Remove(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Secrets implements Depot.
func (Folder) Secrets() map[string]string { return nil }
