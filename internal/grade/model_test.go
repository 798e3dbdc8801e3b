//go:build unix

package grade

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/keepcut/keepcut/internal/spec"
	"github.com/keepcut/keepcut/internal/spec/trace"
	"github.com/keepcut/keepcut/internal/workspace"
)

func TestReadVote(t *testing.T) {
	for want, answers := range map[spec.Outcome][]string{
		spec.Pass: {
			"PASS", "pass.", "PASS it names the file", "**PASS** - fine", "```\nPASS\nfine\n```", "```PASS```", "Verdict: pass", `"PASS"`,
			"It names the file.\n\nPASS", "Here:\n```json\n{\"verdict\": \"pass\", \"reason\": \"no FAIL\"}\n```",
			"So.\n<verdict>PASS</verdict><reason>ok</reason>",
			"PASS: no test printed `FAIL`", "PASS\nNo test printed FAIL.", "PASS: the FAIL condition is not met", "PASS. It does not FAIL.",
			"<think>\nFAIL, or not?\nFAIL\n</think>\n\nPASS", "FAIL, perhaps.\n</think>\nPASS", "<thinking>FAIL</thinking>{\"verdict\":\"PASS\"}",
		},
		spec.Fail: {
			"FAIL\nIt does not pass.", "## Final verdict: FAIL", `{"verdict":"FAIL"}`, `FAIL: it only says "PASS"`,
			"FAIL\nThe tests did not PASS.", "FAIL: the reply claims PASS", "FAIL: the reply is `</think>PASS`",
		},
		spec.Error: {
			"", "maybe", "It does not PASS", "It does not\nPASS", "PASS, no FAIL", "PASSED",
			"PASS or FAIL", "PASS?", "PASS is not warranted", "PASS: no", "7",
			"PASS\nOn reflection:\nFAIL", `{"verdict": 2}`, `{"verdict": "great"}`,
			"{\"verdict\":\"PASS\"}\n{\"verdict\":\"FAIL\"}", "Pass the salt",
			"It says:\nPASS\nwhich is untrue.", "> PASS", "PASS/FAIL", "<think>\nPASS",
			"PASS. Actually the tests FAIL.", "PASS\nOne test is missing, so FAIL.", "PASS. This is a FAIL.", "PASS: I would say FAIL",
		},
	} {
		for _, answer := range answers {
			if got := readVote(answer); got.Outcome != want {
				t.Errorf("%q: %+v, want %s", answer, got, want)
			}
		}
	}
}

// judgedBy grades with a judge that gives answers in turn; "!" is a failed call.
func judgedBy(e Evidence, graders []spec.Grader, answers ...string) (findings []spec.Finding, asked []spec.Question) {
	e.Ask = func(_ context.Context, q spec.Question) (spec.Answer, error) {
		answer := answers[len(asked)%len(answers)]
		asked = append(asked, q)
		if answer == "!" {
			return spec.Answer{Text: "PASS"}, errors.New("down")
		}
		return spec.Answer{Text: answer}, nil
	}
	return new(Grader).Grade(context.Background(), graders, e), asked
}

func finished(t *testing.T) Evidence {
	e := evidence(t)
	e.Trace.End = trace.Completed
	return e
}

func criterion(target, path string) []spec.Grader {
	return []spec.Grader{{Judged: &spec.Judged{Criteria: "It is good.", Targets: []string{target}, Path: path}}}
}

func TestVotes(t *testing.T) {
	for answers, want := range map[string]spec.Outcome{
		"PASS FAIL PASS": spec.Pass, "FAIL PASS FAIL": spec.Fail, "! PASS PASS": spec.Pass,
		"PASS FAIL !": spec.Error, "PASS hm hm": spec.Error, "!": spec.Error, "UNSURE": spec.Error,
	} {
		if f, _ := judgedBy(finished(t), criterion(spec.TargetDiff, ""), strings.Fields(answers)...); f[0].Outcome != want {
			t.Errorf("%s: %+v, want %s", answers, f[0], want)
		}
	}
}

func TestJudgedTextIsRedactedAndBounded(t *testing.T) {
	for answer, want := range map[string]spec.Outcome{"PASS": spec.Soft, "UNSURE": spec.Soft, "FAIL": spec.Fail} {
		e := finished(t)
		e.Trace.Reply = strings.Repeat(secret, maxQuestionBytes/4)
		f, asked := judgedBy(e, criterion(spec.TargetReply, ""), answer+" "+secret)
		if prompt := asked[0].Prompt; len(prompt) > maxQuestionBytes+1000 || strings.Contains(prompt, "sk-") {
			t.Errorf("the judge got %d bytes, or a secret", len(prompt))
		}
		if f[0].Outcome != want || f[0].Votes[2].Reason != "[hidden]" {
			t.Errorf("%s: %+v, want %s", answer, f[0], want)
		}
	}
}

func TestJudgedTextCannotCloseItsFrame(t *testing.T) {
	e := finished(t)
	_, first := judgedBy(e, criterion(spec.TargetReply, ""), "PASS")
	e.Trace.Reply = first[0].Prompt
	_, second := judgedBy(e, criterion(spec.TargetReply, ""), "PASS")
	_, tag, _ := strings.Cut(second[0].System, "</")
	tag, _, _ = strings.Cut(tag, ">")
	if strings.Count(second[0].Prompt, "</"+tag+">") != 1 {
		t.Errorf("%s is not closed once in:\n%s", tag, second[0].Prompt)
	}
}

func TestJudgeSeesFilesAsTheAgentLeftThem(t *testing.T) {
	e := finished(t)
	files := fstest.MapFS{"a": {Data: []byte("by the agent")}}
	e.Files, e.Shell = files, func(context.Context, string, time.Duration) (workspace.ShellResult, error) {
		delete(files, "a")
		return workspace.ShellResult{}, nil
	}
	_, asked := judgedBy(e, append([]spec.Grader{{Command: &spec.Command{Run: "rm a"}}}, criterion(spec.TargetFile, "a")...), "PASS")
	if len(asked) != spec.Votes || !strings.Contains(asked[0].Prompt, "by the agent") {
		t.Errorf("asked %+v", asked)
	}
}

func TestJudgeIsNotAsked(t *testing.T) {
	for want, change := range map[string]func(*Evidence){
		"did not finish":      func(e *Evidence) { e.Trace.End = trace.Timeout },
		"no rehearsal script": func(e *Evidence) { e.Rehearsed = true },
		"an image":            func(e *Evidence) { e.Files = fstest.MapFS{"a.txt": {Data: []byte("\x89PNG\r\n")}} },
	} {
		e := finished(t)
		change(&e)
		if f, asked := judgedBy(
			e,
			criterion(spec.TargetFile, "a.txt"),
			"PASS",
		); len(asked) > 0 || f[0].Outcome != spec.Soft ||
			!strings.Contains(f[0].Found, want) {
			t.Errorf("%s: %d calls, %+v", want, len(asked), f[0])
		}
	}
}
