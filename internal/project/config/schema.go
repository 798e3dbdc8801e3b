package config

import (
	"github.com/keepcut/keepcut/internal/base/schema"
	"github.com/keepcut/keepcut/internal/base/shell"
	"github.com/keepcut/keepcut/internal/harness/registry"
	"github.com/keepcut/keepcut/internal/instruction"
	"github.com/keepcut/keepcut/internal/spec"
)

// JSONSchema describes keepcut.yaml.
func JSONSchema() (*schema.Schema, error) {
	b := schema.New()
	b.Define("arm", b.Struct(armFile{}))
	b.Define("blocking", schema.Enum(shell.BlockingKinds()...))
	b.Define("cleanup", b.Struct(spec.Cleanup{}, "list", "cancel", "marker", "open"))
	b.Define("guard", b.Struct(guardFile{}))
	b.Define("harness", b.Struct(Custom{}, "command"))
	b.Define("hint", b.Struct(spec.Hint{}, "id", "pattern", "message"))
	b.Define("judge", b.Struct(judgeFile{}))
	b.Define("language", schema.Enum("bash", spec.Nushell))
	b.Define("price", b.Struct(spec.Price{}, "input", "output"))
	b.Define("probes", b.Struct(Probes{}))
	b.Define("rule", b.Struct(ruleFile{}, "id", "message"))
	b.Define("ruleSet", schema.Enum(spec.Nushell))
	b.Define("sandbox", schema.Enum[any]("auto", "off", false))
	b.Define("server", b.Struct(spec.Server{}))
	b.Define("shell", b.Struct(shellFile{}))
	b.Define("split", schema.Enum(instruction.Splits()...))
	b.Define("stream", schema.Enum(registry.Streams()...))
	b.Define("suite", b.Struct(suiteFile{}))
	DefinePrivacy(b)
	return b.Finish(FileName, b.Struct(configFile{}))
}

// DefinePrivacy defines the two forms of the key that [Privacy] reads, as "privacy" and "allowlist".
func DefinePrivacy(b *schema.Builder) {
	b.Define("privacy", schema.Enum("bounded", "full"))
	b.Define("allowlist", b.Struct(spec.Bounded{}))
}
