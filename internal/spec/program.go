package spec

// A Program is a plugin's hook or MCP server. A trial reports a Unit as reached
// once all of that unit's programs have been seen to start.
type Program struct {
	// Unit is the id of the unit that declares the program.
	Unit string `json:"unit"`
	// Server is a server's name in the trial, or "" for a hook.
	Server string `json:"server,omitempty"`
	// Plugin is a key of the Spec's Plugins, and File is the file there that declares Hook.
	Plugin string `json:"plugin,omitempty"`
	File   string `json:"file,omitempty"`
	Hook   Hook   `json:"hook,omitzero"`
}

// A Hook is one handler of an event, as a plugin declares it.
type Hook struct {
	Event   string `json:"event"`
	Matcher string `json:"matcher,omitempty"`
	// Handler is the handler's JSON object, as it is written.
	Handler string `json:"handler"`
}
