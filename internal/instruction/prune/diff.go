package prune

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Diff returns the patch in the format of git apply. It fails if a file that it changes is stale.
func (p *Patch) Diff() (string, error) {
	steps, err := p.steps()
	if err != nil {
		return "", err
	}
	var b strings.Builder
	prefix := repositoryPrefix(p.Dir)
	for _, s := range steps {
		name := path.Join(prefix, s.Path)
		from := quote("a/" + name)
		to := quote("b/" + name)
		fmt.Fprintf(&b, "diff --git %s %s\n", from, to)
		if strings.Contains(name, " ") { // as git writes it, to show where the name ends
			from, to = from+"\t", to+"\t"
		}
		if s.Before == "" {
			from = "/dev/null"
			fmt.Fprintf(&b, "new file mode %s\n", gitMode(s.before.mode))
		}
		if s.Edits == nil {
			to = "/dev/null"
			object := sha1.Sum(append(fmt.Appendf(nil, "blob %d\x00", len(s.before.data)), s.before.data...))
			fmt.Fprintf(&b, "deleted file mode %s\nindex %x..%040d\n", gitMode(s.before.mode), object, 0)
		}
		if s.Edits == nil && bytes.IndexByte(s.before.data, 0) >= 0 {
			fmt.Fprintf(&b, "Binary files %s and %s differ\n", strings.TrimSuffix(from, "\t"), to)
			continue
		}
		before := string(s.before.data)
		hunks, err := udiff.ToUnified(from, to, before, udiff.Lines(before, string(s.after)), udiff.DefaultContextLines)
		if err != nil {
			return "", err
		}
		b.WriteString(hunks)
	}
	return b.String(), nil
}

// repositoryPrefix returns dir relative to the top of its repository. Git reads a patch's paths from that top folder.
func repositoryPrefix(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return strings.TrimPrefix(dir[len(top):], "/")
		}
	}
	return ""
}

func gitMode(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeSymlink != 0:
		return "120000"
	case mode&0o100 != 0:
		return "100755"
	}
	return "100644"
}

// quote quotes a path as git does, if the path has a quotation mark, a backslash or a control character.
func quote(name string) string {
	var b strings.Builder
	for _, c := range []byte(name) {
		if c < ' ' || c == '"' || c == '\\' || c == 0x7f {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	if b.Len() == len(name) {
		return name
	}
	return `"` + b.String() + `"`
}
