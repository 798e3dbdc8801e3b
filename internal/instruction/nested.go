package instruction

import (
	"path"
	"slices"
	"strings"
)

// nestedCandidates returns the files that may be a subfolder's instructions. It leaves out test data,
// since an arm that removed such a file would break the repository's tests.
func (f *finder) nestedCandidates() []string {
	return slices.DeleteFunc(slices.Clone(f.options.Listing), isTestData)
}

func isTestData(p string) bool {
	for folder := range strings.SplitSeq(path.Dir(p), "/") {
		switch folder {
		case "testdata", "test-data", "test_data", "fixtures", "__fixtures__", "test-fixtures", "__snapshots__":
			return true
		}
	}
	return false
}
