package trace

import "time"

// Saved is what a CLI's own log says of a conversation, besides its events.
type Saved struct {
	// ID is the CLI's id for the conversation, and Harness is the CLI's name, as for --harness.
	ID, Harness string
	// File is the log. Of several copies, it is the longest.
	File string
	// Folder is the root of the repository on the machine that held the conversation, with slashes.
	// The paths of files inside it are relative to it, in calls and in Instructions.
	Folder string
	// Branch and Commit were checked out at the start. Each is "" unless the log records it.
	Branch, Commit string
	// Start and End are the times of the first and the last event.
	Start, End time.Time
	// Requests are the model's replies in order, those to subagents included. A reply that is in several logs is in one conversation.
	Requests []Request
	// Instructions are the files that the CLI loaded, in order.
	Instructions []Loaded
	// RecordsInstructions means that Instructions has all that was loaded at the start. Older CLIs do not record that.
	RecordsInstructions bool
	// SlashCommands names the commands and skills that the user invoked. It is empty unless RecordsSlashCommands is set.
	SlashCommands        []string
	RecordsSlashCommands bool
}

// A Request is one reply of the model.
type Request struct {
	ID, Model string
	Time      time.Time
	Usage     Usage
	// HourCacheWrite is the part of Usage.CacheWrite that was cached for an hour, which costs more.
	HourCacheWrite int
	// Subagent means that a subagent made the request.
	Subagent bool
}

// A Loaded is a file of instructions that a CLI sent to the model.
type Loaded struct {
	// Path is "" if the log does not say which files the text came from.
	Path string
	// Text is "" if the log only names the file.
	Text string
	// OnDemand means that the file was loaded because of something that the agent did.
	OnDemand bool
	// After counts the requests that were made before the file was loaded.
	After int
}
