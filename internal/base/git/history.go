package git

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// The modes that git gives to the entries of a tree.
const (
	executableMode = "100755"
	linkMode       = "120000"
	submoduleMode  = "160000"
)

// ErrUnknownCommit means that a ref names no commit in the repository.
var ErrUnknownCommit = errors.New("unknown commit")

// Commit returns the id of the commit that ref names in the repository that contains dir.
func Commit(dir, ref string) (string, error) {
	if _, err := Output(dir, "rev-parse", "--git-dir"); err != nil {
		return "", err
	}
	commit, err := Output(dir, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return "", ErrUnknownCommit
	}
	return strings.TrimSpace(commit), nil
}

// An Entry is a file, a link or a submodule in a commit.
type Entry struct {
	// Path is relative to the top of the repository.
	Path string
	// Object is the id of the content or, for a submodule, of its commit.
	Object string
	// Size is in bytes. It is 0 for a submodule.
	Size int
	mode string
}

// IsExecutable reports whether the entry is an executable file.
func (e Entry) IsExecutable() bool { return e.mode == executableMode }

// IsLink reports whether the entry is a symbolic link. A link's content is its target.
func (e Entry) IsLink() bool { return e.mode == linkMode }

// IsSubmodule reports whether the entry is a submodule.
func (e Entry) IsSubmodule() bool { return e.mode == submoduleMode }

// Entries lists a commit of the repository whose top folder is top.
// If paths are given, it lists only those.
func Entries(top, commit string, paths ...string) ([]Entry, error) {
	listed, err := Output(top, append([]string{"ls-tree", "-r", "-l", "-z", commit, "--"}, paths...)...)
	var entries []Entry
	for line := range strings.SplitSeq(listed, "\x00") {
		about, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about) // mode, type, object, size
		if len(fields) != 4 {
			continue
		}
		size, _ := strconv.Atoi(fields[3]) // a submodule's size is "-"
		entries = append(entries, Entry{Path: path, Object: fields[2], Size: size, mode: fields[0]})
	}
	return entries, err
}

// A MissingError means that the repository lacks the content of a file, as a partial clone may.
type MissingError struct{ Path string }

func (e *MissingError) Error() string { return "git does not have " + e.Path }

// Read calls use with the content of each entry, in order.
// It reads the objects themselves, so no filter runs and no export rule drops a file.
func Read(top string, entries []Entry, use func(Entry, []byte) error) error {
	var objects strings.Builder
	for _, e := range entries {
		objects.WriteString(e.Object + "\n")
	}
	cmd := Command(top, "cat-file", "--batch")
	cmd.Stdin = strings.NewReader(objects.String())
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	readErr := readBatch(bufio.NewReader(out), entries, use)
	_ = out.Close() // makes git exit if its output was not read to the end
	waitErr := cmd.Wait()
	return errors.Join(readErr, waitErr)
}

// readBatch parses the output of git cat-file --batch.
func readBatch(batch *bufio.Reader, entries []Entry, use func(Entry, []byte) error) error {
	for _, e := range entries {
		var object, kind string
		var size int
		if _, err := fmt.Fscanf(batch, "%s %s %d\n", &object, &kind, &size); err != nil {
			return &MissingError{Path: e.Path}
		}
		data := make([]byte, size+1) // a newline follows the content
		if _, err := io.ReadFull(batch, data); err != nil {
			return err
		}
		if err := use(e, data[:size]); err != nil {
			return err
		}
	}
	return nil
}
