//go:build unix && !linux

package process

// Without Linux's subreapers, a command's process group is all that can be found.

func adoptOrphans()    {}
func killDescendants() {}
