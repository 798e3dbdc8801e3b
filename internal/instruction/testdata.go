package instruction

import (
	"path"
	"slices"
	"strings"
)

// nestedCandidates returns the files among which a subfolder's instructions are sought.
// Those in a test's data are the repository's own material: an arm that removed them would break its tests.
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
