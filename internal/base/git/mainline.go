package git

import (
	"strconv"
	"strings"
	"time"
)

// MainLine returns the commit at the tip of the repository's main line. That is the default branch or, if
// HEAD only adds commits to that branch, HEAD.
func MainLine(dir string) (string, error) {
	head, err := Commit(dir, "HEAD")
	if err != nil {
		return "", err
	}
	for _, ref := range []string{"refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"} {
		tip, err := Commit(dir, ref)
		if err != nil {
			continue
		}
		// Each line is a commit that only HEAD has, followed by its parents.
		own, _ := Output(dir, "rev-list", "--first-parent", "--parents", tip+".."+head) // without an answer, the branch is used
		lines := strings.Split(strings.TrimSpace(own), "\n")
		if oldest := strings.Fields(lines[len(lines)-1]); len(oldest) > 1 && oldest[1] == tip {
			return head, nil
		}
		return tip, nil
	}
	return head, nil
}

// A Revision is a commit, with the files that differ from those of its first parent.
type Revision struct {
	Commit string
	// Time is when the commit was made or, if it was rebased, last applied.
	Time time.Time
	// First means that the repository has no earlier commit, as at the boundary of a shallow clone.
	First bool
	// Written holds the files that were added or changed, and Deleted the paths of those that were removed.
	Written []Entry
	Deleted []string
}

// Revisions returns the commits on the first-parent line of tip that changed a file which the pathspecs match, the oldest first.
// The pathspecs and the paths in the result are relative to dir.
func Revisions(dir, tip string, pathspecs []string) ([]Revision, error) {
	args := []string{
		"log", "--first-parent", "--diff-merges=first-parent", "--reverse", "--root", "--raw", "--no-abbrev", "--no-renames",
		"--relative", "--no-show-signature", "--no-follow", "--no-color", "-z", "--format=%H %ct %P", tip, "--",
	}
	out, err := Output(dir, append(args, pathspecs...)...)
	if err != nil {
		return nil, err
	}
	var revisions []Revision
	records := strings.Split(out, "\x00")
	for i := 0; i < len(records); i++ {
		fields := strings.Fields(records[i])
		if len(fields) < 2 {
			continue
		}
		if !strings.HasPrefix(fields[0], ":") {
			seconds, _ := strconv.ParseInt(fields[1], 10, 64) // git prints a number
			revisions = append(revisions, Revision{Commit: fields[0], Time: time.Unix(seconds, 0).UTC(), First: len(fields) == 2})
			continue
		}
		// The record is ":old-mode new-mode old-object new-object status", and the next one is the path.
		i++
		last := &revisions[len(revisions)-1]
		if fields[4] == "D" {
			last.Deleted = append(last.Deleted, records[i])
		} else {
			last.Written = append(last.Written, Entry{Path: records[i], Object: fields[3], mode: fields[1]})
		}
	}
	return revisions, nil
}
