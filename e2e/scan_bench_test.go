//go:build linux

package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/keepcut/keepcut/internal/guard/banner"
	"github.com/keepcut/keepcut/internal/tool/scan"
)

// An exchange writes one call and its result, with the events around them. text is a JSON string.
type exchange func(w io.Writer, id int, text string)

func dshPair(w io.Writer, id int, text string) {
	fmt.Fprintf(w, `{"type":"tool_call","callId":"call_%024d","tool":"bash","input":{"command":"ls src"}}
{"type":"tool_result","callId":"call_%024[1]d","status":"completed","result":%s}
`, id, text)
}

func dshExchange(w io.Writer, id int, text string) {
	fmt.Fprint(w, `{"type":"status","phase":"step_start","turn":1,"step":2}
{"type":"text","text":"I will look at the sources first."}
`)
	dshPair(w, id, text)
	fmt.Fprintln(w, `{"type":"status","phase":"step_end","turn":1,"step":2,"usage":{"inputTokens":2100,"outputTokens":48,"totalTokens":2148}}`)
}

func claudeExchange(end string) exchange {
	const tail = `"parent_tool_use_id":null,"session_id":"50f590b8-9ff0-4187-8778-d6c2a45c0531","uuid":"bdc9a250-7c19-4a0a-8fb8-ff98facc0c14","timestamp":"2026-01-01T05:54:01.562Z"`
	return func(w io.Writer, id int, text string) {
		fmt.Fprintf(
			w,
			`{"type":"assistant","message":{"id":"msg_%024d","type":"message","role":"assistant","model":"m","content":[{"type":"tool_use","id":"toolu_%024[1]d","name":"Bash","input":{"command":"ls src"}}],"stop_reason":null,"usage":{"input_tokens":2100,"cache_read_input_tokens":300,"output_tokens":48}},`+tail+`}%[3]s`+
				`{"type":"user","message":{"role":"user","content":[{"tool_use_id":"toolu_%024[1]d","type":"tool_result","content":%[2]s,"is_error":false}]},`+tail+`,"tool_use_result":{"stdout":%[2]s,"stderr":"","interrupted":false,"isImage":false}}%[3]s`,
			id,
			text,
			end,
		)
	}
}

func codexExchange(w io.Writer, id int, text string) {
	fmt.Fprintf(
		w,
		`{"type":"item.started","item":{"id":"item_%d","type":"command_execution","command":"/bin/bash -lc 'ls src'","aggregated_output":"","exit_code":null,"status":"in_progress"}}
{"type":"item.completed","item":{"id":"item_%[1]d","type":"command_execution","command":"/bin/bash -lc 'ls src'","aggregated_output":%s,"exit_code":0,"status":"completed"}}
`,
		id,
		text,
	)
}

func rolloutExchange(w io.Writer, id int, text string) {
	fmt.Fprintf(
		w,
		`{"type":"response_item","payload":{"type":"function_call","name":"exec_command","arguments":"{\"cmd\":\"ls src\"}","call_id":"call_%024d"}}
{"type":"event_msg","payload":{"type":"item_completed","item":{"type":"CommandExecution","id":"call_%024[1]d","command":["/bin/bash","-c","ls src"],"status":"completed","aggregated_output":%[2]s,"exit_code":0}}}
{"type":"response_item","payload":{"type":"function_call_output","call_id":"call_%024[1]d","output":"Wall time: 0.0005 seconds\nProcess exited with code 0\nOutput:\n%[3]s}}
`,
		id,
		text,
		text[1:],
	)
}

func geminiExchange(w io.Writer, id int, text string) {
	fmt.Fprintf(
		w,
		`{"type":"tool_use","timestamp":"2026-01-01T06:00:04.883Z","tool_name":"run_shell_command","tool_id":"run_shell_command_%d","parameters":{"command":"ls src"}}
{"type":"tool_result","timestamp":"2026-01-01T06:00:05.772Z","tool_id":"run_shell_command_%[1]d","status":"success","output":%s}
`,
		id,
		text,
	)
}

func opencodeExchange(w io.Writer, id int, text string) {
	fmt.Fprintf(
		w,
		`{"type":"tool_use","timestamp":1798178547234,"sessionID":"ses_1","part":{"type":"tool","tool":"bash","callID":"call_%d","state":{"status":"completed","input":{"command":"ls src"},"output":%s,"metadata":{"output":%[2]s,"exit":0},"time":{"start":1798178547111,"end":1798178547160}},"id":"prt_%024[1]d"}}
`,
		id,
		text,
	)
}

// scanResults returns 100 results as JSON strings. The first is a refusal, and the next long are of 2 to 6 kB.
func scanResults(long int) (texts []string) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 100 {
		text := "ok\n"
		if i == 0 {
			text = banner.Refusal("and-or", "Use a semicolon.")
		} else if i <= long {
			text = "\x1b[1;32m╭─ résumé ─╮\x1b[0m\n"
			for size := 2000 + rng.IntN(4000); len(text) < size; {
				text += fmt.Sprintf("src/file%d.go:%d:\treturn errors.New(\"no such entry\")\n", rng.IntN(100), rng.IntN(1000))
			}
			text += "Error: nu::shell::io::not_found\n[exit code: 1]\n" + banner.Hint("glob", "Quote it.")
		}
		quoted, _ := json.Marshal(text)
		texts = append(texts, string(quoted))
	}
	return texts
}

type countingWriter struct {
	io.Writer
	n int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.n += len(p)
	return w.Writer.Write(p)
}

// BenchmarkScan scans one file of 1 GB on one core, and checks the counts.
func BenchmarkScan(b *testing.B) {
	keepcut := release(b)
	for _, log := range []struct {
		name       string
		write      exchange
		long       int // of 100 results
		head, tail string
	}{
		{name: "dsh", write: dshExchange, long: 30},
		{name: "dsh-many-ids", write: dshPair, long: 1},
		{name: "claude", write: claudeExchange("\n"), long: 30},
		{name: "claude-many-ids", write: claudeExchange("\n"), long: 1},
		{name: "claude-array", write: claudeExchange(","), long: 30, head: "[", tail: `{"type":"result","subtype":"success"}]`},
		{name: "codex", write: codexExchange, long: 30},
		{name: "codex-rollout", write: rolloutExchange, long: 30},
		{name: "gemini", write: geminiExchange, long: 30},
		{name: "opencode", write: opencodeExchange, long: 30},
	} {
		b.Run(log.name, func(b *testing.B) {
			p := newProject(b, nil)
			p.env = []string{"GOMAXPROCS=1"}
			f, err := os.Create(filepath.Join(p.dir, "log"))
			if err != nil {
				b.Fatal(err)
			}
			buffered := bufio.NewWriterSize(f, 1<<20)
			w := &countingWriter{Writer: buffered}
			texts := scanResults(log.long)
			calls := 0
			for fmt.Fprint(w, log.head); w.n < 1e9 || calls%len(texts) > 0; calls++ {
				log.write(w, calls, texts[calls%len(texts)])
			}
			fmt.Fprint(w, log.tail)
			if err := errors.Join(buffered.Flush(), f.Close()); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				used := p.measure("sh", "-c", `exec "$0" scan log > counts`, keepcut)
				var got scan.Counts
				out, _ := os.ReadFile(filepath.Join(p.dir, "counts"))
				if json.Unmarshal(out, &got) != nil || got.Totals.ShellResults != calls || got.Refusals.IDs["and-or"] != calls/100 ||
					got.Hints.Results != calls/100*log.long {
					b.Fatalf("for %d calls: %s", calls, out)
				}
				b.ReportMetric(float64(w.n)/1e6/used.cpu.Seconds(), "MB/cpu-s")
				b.ReportMetric(used.peak, "peak-MiB")
				b.ReportMetric(float64(calls), "calls")
			}
		})
	}
}
