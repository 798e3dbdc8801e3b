// Package version says which build of keepcut this is.
package version

import (
	"runtime/debug"
	"strings"
)

// stamped is set by the linker in a packaged build, so that the program reports the same version as its package.
var stamped string

// String returns the version without a leading v. It is the stamped version or else the module's, which the go command derives
// from a tag or a commit. It is "devel" for a build that has neither.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return "devel"
}
