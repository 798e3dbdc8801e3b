//go:build linux

package e2e

import (
	"encoding/json"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/keepcut/keepcut/internal/result"
	"github.com/keepcut/keepcut/internal/spec/trace"
)

// floodTools are the shell functions that the shapes of output are written with.
const floodTools = `#!/bin/sh
# repeat TEXT BYTES prints a text again and again, on one line.
repeat() { yes "$1" | tr -d '\n' | head -c "$2"; }
# says BYTES TEXT and shows BYTES are a reply and an image on Claude Code's stream.
says() { printf '{"type":"assistant","message":{"id":"1","content":[{"type":"text","text":"'; repeat "$2" "$1"; echo '"}]}}'; }
calls() { printf '{"type":"assistant","message":{"content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"'; repeat "$2" "$1"; echo '"}}]}}'; }
answers() { printf '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"'; repeat "$2" "$1"; echo '"}]}}'; }
shows() { printf '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":[{"type":"image","source":{"data":"'; repeat QUJD "$1"; echo '"}}]}]}}'; }
ends() { says 4 Done; echo '{"type":"result","subtype":"success","result":"Done"}'; }
# These start a run of Codex or Gemini CLI, and set $saved to its conversation.
codex() { mkdir -p ~/.codex/sessions; saved=~/.codex/sessions/rollout-a.jsonl; echo '{"type":"thread.started","thread_id":"a"}
{"type":"item.completed","item":{"type":"agent_message","text":"Done"}}
{"type":"turn.completed"}'; }
gemini() { mkdir -p ~/.gemini/tmp/a/chats; saved=~/.gemini/tmp/a/chats/session-a-12345678.jsonl; echo '{"type":"init","session_id":"12345678"}
{"type":"message","role":"assistant","content":"Done"}
{"type":"result","status":"success"}'; }
key=ghp_$(repeat a 36)
`

// A shape is what an agent prints. limit is the one that it passes, or "" if it is just under all of them.
type shape struct{ name, stream, script, limit string }

// quickShapes reach each limit in little time.
var quickShapes = []shape{
	{"junk", "claude", `yes`, "200000 lines"},
	{"stderr", "claude", `ends; cat /dev/zero >&2`, "64 MiB"},
	{"deep", "claude", `while :; do repeat '{"content":[' 60000; echo; done`, "100 levels"},
	{"wide", "claude", `while :; do printf '{"message":{"content":['; repeat 1, 2000000; echo '1]}}'; done`, "200000 JSON values in a line"},
	{"values", "claude", `yes "{\"x\":[$(repeat 1, 20000)1]}"`, "1000000 JSON values"},
	{"escapes", "text", `head -c 6000000 /dev/zero`, "take more than the limit of 32 MiB"},
	{"codex-saved-junk", "codex", `codex; yes | head -c 4000000 > $saved`, "saved conversation holds more than the limit of 200000 lines"},
	{"gemini-saved-huge", "gemini", `gemini; truncate -s 1G $saved`, "saved conversation holds more than the limit of 64 MiB"},
	{"escaped-stream", "claude", `calls 2 ls; printf '{"type":"user","x":"'; repeat '<' 11500000; echo '"}'; ends`, "trace takes more"},
	{"image", "claude", `calls 2 ls; shows 5000000; ends`, ""},
}

func allShapes() []shape {
	shapes := append([]shape{
		{"replies", "claude", `yes "$(says 1000 a)"`, "64 MiB"},
		{"long-replies", "claude", `while :; do says 60000000 a; done`, "64 MiB"},
		{"calls", "claude", `yes "$(calls 2 ls)"`, "JSON values"},
		{"results", "claude", `yes '{"type":"result","modelUsage":{"a":{}}}'`, "lines"},
		{"blocks", "claude", `while :; do printf '{"type":"result","message":{"content":['; repeat 1, 399000; echo '1]}}'; done`, "JSON values"},
		{"invalid-strings", "claude", `while :; do says 20000000 "$(printf '\377')"; done`, "64 MiB"},
		{"replies", "dsh", `yes "{\"type\":\"text\",\"text\":\"$(repeat a 1000)\"}"`, "64 MiB"},
		{"replies", "gemini", `yes "{\"type\":\"message\",\"role\":\"assistant\",\"content\":\"$(repeat a 1000)\"}"`, "64 MiB"},
		{"calls", "opencode", `yes '{"type":"tool_use","part":{"tool":"bash"}}'`, "lines"},
		{
			"changes",
			"codex",
			`yes "{\"type\":\"item.completed\",\"item\":{\"type\":\"file_change\",\"changes\":[$(repeat 1, 2000)1]}}"`,
			"JSON values",
		},
		{"stderr-line", "opencode", `cat /dev/zero >&2`, "64 MiB"},
		{"100MB-of-nuls", "text", `head -c 100000000 /dev/zero`, "64 MiB"},
		{"60MB-of-nuls", "claude", `head -c 60000000 /dev/zero; echo; ends`, "32 MiB"},
		{
			"saved-replies",
			"gemini",
			`gemini; seq 199000 | sed "s/.*/{\"type\":\"gemini\",\"id\":\"&\",\"content\":\"$(repeat a 280)\"}/" > $saved`,
			"",
		},
		{"saved-reply", "codex", `codex; { printf '{"type":"response_item","payload":{"type":"message","role":"assistant","content":[{"text":"'
			repeat a 66000000; echo '"}]}}'; } > $saved`, "32 MiB"},
		{"under-reply", "text", `echo Done $key; repeat é 16700000`, ""},
		{"under-secrets", "text", `echo Done; repeat "$key " 16700000`, ""},
		{"under-nuls", "text", `echo Done $key; head -c 2790000 /dev/zero`, ""},
		{"under-junk", "claude", `yes "$(repeat a 130)" | head -n 199000; ends`, ""},
		{"under-images", "claude", `calls 40 $key; for i in $(seq 13); do shows 5000000; done; ends`, ""},
		{"under-one-image", "claude", `calls 40 $key; shows 66000000; ends`, ""},
		{"under-tool-result", "claude", `calls 2 ls; answers 32800000 "$key "; ends`, ""},
		{"under-calls", "claude", `yes "$(calls 2 ls)" | head -n 90000; ends`, ""},
		{"under-command", "claude", `calls 32000000 'a;'; ends`, ""},
		{"under-nested-command", "claude", `calls 131000 '('; ends`, ""},
	}, quickShapes...)
	for _, stream := range []string{"text", "claude", "codex", "gemini", "opencode", "dsh"} {
		shapes = append(shapes,
			shape{"short-lines", stream, `yes`, "lines"},
			shape{"long-lines", stream, `yes "$(repeat a 1000)"`, "64 MiB"},
			shape{"nuls", stream, `cat /dev/zero`, "64 MiB"},
			shape{"invalid-utf8", stream, `yes "$(repeat "$(printf '\377')" 1000)"`, "64 MiB"},
		)
	}
	return shapes
}

// peak runs keepcut, whatever its exit code, and returns what it printed and used.
func (p *project) peak(keepcut string, args ...string) (stdout, stderr string, used usage) {
	var out, log strings.Builder
	cmd := p.command(keepcut, args...)
	cmd.Stdout, cmd.Stderr = &out, &log
	start := time.Now()
	err := cmd.Run()
	if cmd.ProcessState == nil {
		p.t.Fatal(err)
	}
	used.wall = time.Since(start)
	used.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	used.peak = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	return out.String(), log.String(), used
}

// flood runs trials of an agent that prints a shape, and checks how they end.
func flood(t testing.TB, keepcut string, s shape, runs string) usage {
	p := newProject(t, map[string]string{
		"CLAUDE.md":    "Be brief.\n",
		"agent.sh":     floodTools + s.script + "\n",
		"keepcut.yaml": "harness: mine\narms: {full: {}}\nharnesses: {mine: {command: [./agent.sh], stream: " + s.stream + "}}\n",
		"evals/a/case.yaml": "execution: {prompt: Go.}\n" +
			"graders: [{name: a, type: regex, pattern: Done}, {name: b, type: regex, target: trace, pattern: '[^#]'}]\n",
	})
	out, log, used := p.peak(keepcut, "run", "--yes", "--json", "--runs", runs)
	var doc result.Document
	if err := json.Unmarshal([]byte(out), &doc); err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	c := cell(t, &doc, "a", "full")
	if s.limit == "" {
		if c.Error+c.Fail > 0 {
			t.Errorf("output under the limits was not read whole:\n%.2000s", out)
		}
	} else if c.Error != doc.Trials || doc.Problems[0].End != trace.OutputLimit || !strings.Contains(out, s.limit) {
		t.Errorf("want errors that name the limit %q, got %+v", s.limit, doc.Problems)
	}
	return used
}

func TestFloods(t *testing.T) {
	t.Parallel()
	for _, s := range quickShapes {
		t.Run(s.name, func(t *testing.T) { flood(t, "keepcut", s, "1") })
	}
}

func (u usage) report(b *testing.B, mostMiB float64) {
	b.ReportMetric(u.peak, "peak-MiB")
	b.ReportMetric(u.cpu.Seconds(), "cpu-s")
	b.ReportMetric(u.wall.Seconds(), "wall-s")
	if u.peak > mostMiB {
		b.Errorf("the peak was %.0f MiB, want at most %.0f", u.peak, mostMiB)
	}
}

// BenchmarkFloods runs two trials of each shape, so that the second meets what the first left in memory.
func BenchmarkFloods(b *testing.B) {
	keepcut := release(b)
	for _, s := range allShapes() {
		b.Run(s.stream+"/"+s.name, func(b *testing.B) {
			for b.Loop() {
				flood(b, keepcut, s, "2").report(b, 400)
			}
		})
	}
}

func BenchmarkRefusedInput(b *testing.B) {
	keepcut := release(b)
	const yaml, markdown = "evals/a/case.yaml", "evals/b/prompt.md"
	for _, tt := range []struct{ name, file, script, want string }{
		{"flat-list", yaml, `yes -- '- a' | head -c 15000000`, "values"},
		{"flow-list", "keepcut.yaml", `printf 'a: ['; repeat a, 15000000`, "values"},
		{"blank-lines", yaml, `yes '' | head -c 15000000`, "lines"},
		{"deep", yaml, `repeat [ 190000`, "depth"},
		{"aliases", yaml, `printf 'a: &a ['; repeat a, 390000; echo ']'; echo 'b: [*a, *a, *a, *a, *a, *a]'`, "aliases"},
		{"front-matter", markdown, `echo ---; yes -- '- a' | head -c 15000000; echo ---`, "values"},
		{"json", "evals/evals.json", `printf [; repeat 1, 15000000; echo 1]`, "values"},
		{"instructions", "CLAUDE.md", `repeat a 17000000`, "16 MiB"},
	} {
		b.Run(tt.name, func(b *testing.B) {
			p := trivial(b)
			write(b, p.dir, map[string]string{tt.file: ""})
			generate := exec.Command("sh", "-c", floodTools+"{ "+tt.script+"; } > "+tt.file)
			generate.Dir = p.dir
			if err := generate.Run(); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				_, log, used := p.peak(keepcut, "run", "--list")
				if !strings.Contains(log, tt.want) {
					b.Fatalf("want a refusal that says %q, got %.500s", tt.want, log)
				}
				used.report(b, 200)
			}
		})
	}
}
