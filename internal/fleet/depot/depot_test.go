package depot

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

// contract checks what every Depot promises, on an empty one.
func contract(t *testing.T, d Depot) {
	ctx := t.Context()
	for name, tc := range map[string]struct {
		key    string
		writes [][]byte
	}{
		"plain":    {"run/blobs/abc", [][]byte{[]byte("text")}},
		"empty":    {"run/open/abc", [][]byte{nil}},
		"replaced": {"run/attempts/a-1", [][]byte{nil, []byte("a longer record"), []byte("short")}},
		"binary":   {"run/inputs/abc", [][]byte{bytes.Repeat([]byte("\x00\xff\r\n"), 1<<18)}},
		"odd key":  {"café ü/a+b%20c", [][]byte{[]byte("x")}},
	} {
		t.Run(name, func(t *testing.T) {
			absent := func() {
				t.Helper()
				if _, err := d.Get(ctx, tc.key); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("Get gave %v, want fs.ErrNotExist", err)
				}
				testkit.Check(t, d.Delete(ctx, tc.key))
			}
			absent()
			for _, want := range tc.writes {
				testkit.Check(t, d.Put(ctx, tc.key, want))
				if got, err := d.Get(ctx, tc.key); err != nil || !bytes.Equal(got, want) {
					t.Errorf("read %d bytes (%v), want %d", len(got), err, len(want))
				}
			}
			testkit.Check(t, d.Delete(ctx, tc.key))
			absent()
		})
	}
	t.Run("whole or not at all", func(t *testing.T) {
		const key, size = "new/deep/folder/key", 1 << 16
		var all sync.WaitGroup
		for writer := range byte(6) {
			all.Go(func() {
				for range 4 {
					err := d.Put(ctx, key, bytes.Repeat([]byte{writer}, size))
					got, getErr := d.Get(ctx, key)
					err = errors.Join(err, getErr)
					if err != nil || len(got) != size || bytes.Count(got, got[:1]) != size {
						t.Errorf("read %d bytes that are not one object: %v", len(got), err)
					}
				}
			})
		}
		all.Wait()
	})
	t.Run("no key leads out", func(t *testing.T) {
		for _, key := range []string{"", "../x", "a/../../x", "/x"} {
			_, getErr := d.Get(ctx, key)
			for _, err := range []error{getErr, d.Put(ctx, key, nil), d.Delete(ctx, key)} {
				if err == nil || !strings.Contains(err.Error(), "is not a key") {
					t.Errorf("%q: %v", key, err)
				}
			}
		}
	})
}

func TestFolder(t *testing.T) {
	d, err := Open(t.Context(), t.TempDir())
	testkit.Check(t, err)
	contract(t, d)
}

func TestFolderIsForItsGroupAlone(t *testing.T) {
	for top, want := range map[fs.FileMode][2]fs.FileMode{0o700: {0o700, 0o600}, 0o755: {0o750, 0o640}, 0o777: {0o770, 0o660}} {
		dir := t.TempDir()
		testkit.Check(t, os.Chmod(dir, top))
		d, err := Open(t.Context(), dir)
		testkit.Check(t, err)
		testkit.Check(t, d.Put(t.Context(), "a/b", nil))
		for i, name := range []string{"a", "a/b"} {
			info, err := os.Stat(filepath.Join(dir, name))
			testkit.Check(t, err)
			if info.Mode().Perm() != want[i] {
				t.Errorf("in a folder of mode %o, %s has %o, want %o", top, name, info.Mode().Perm(), want[i])
			}
		}
	}
}

// A missing object means that an attempt never began, so a share that has gone must not look like one.
func TestFolderThatHasGone(t *testing.T) {
	dir := t.TempDir()
	d, err := Open(t.Context(), dir)
	testkit.Check(t, err)
	testkit.Check(t, os.Remove(dir))
	_, getErr := d.Get(t.Context(), "a/b")
	for _, err := range []error{getErr, d.Put(t.Context(), "a/b", nil), d.Delete(t.Context(), "a/b")} {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v, want an error that is not fs.ErrNotExist", err)
		}
	}
}

func TestBadPlaces(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_S3", "http://user:hunter2hunter2@")
	file := filepath.Join(t.TempDir(), "file")
	testkit.Check(t, os.WriteFile(file, nil, 0o600))
	for place, want := range map[string]string{
		file:             "there is no folder",
		file + "-not":    "there is no folder",
		"gs://bucket":    "a store is a folder or s3://",
		"s3://":          "names no bucket",
		"s3://bucket/up": "AWS_ENDPOINT_URL is not an address",
	} {
		if _, err := Open(t.Context(), place); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", place, err, want)
		}
	}
}
