// Package demo holds the built-in example: a small project's rules, and cases
// whose scripts play a model that needs some of those rules and not others.
package demo

import (
	_ "embed" // for the example
	"os"

	"golang.org/x/tools/txtar"
)

// The example is an archive so that no agent working on keepcut loads its rules.
//
//go:embed example.txtar
var example []byte

// Write puts the example into dir, and overwrites nothing.
func Write(dir string) error {
	files, err := txtar.FS(txtar.Parse(example))
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}
