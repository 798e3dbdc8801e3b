package source

import (
	"bytes"
	"fmt"
	stdhtml "html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"

	"github.com/keepcut/keepcut/internal/base/testkit"
)

// A page is a Markdown file, with the targets of its links and the anchors that GitHub gives its headings.
type page struct{ links, anchors []string }

func readPage(t *testing.T, path string) page {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	var rendered bytes.Buffer
	testkit.Check(t, html.New().Render(&rendered, text, parser.New().Parse(text)))
	var p page
	for _, link := range regexp.MustCompile(`<(?:a href|img src)="([^"]*)"`).FindAllStringSubmatch(rendered.String(), -1) {
		p.links = append(p.links, link[1])
	}
	tags := regexp.MustCompile(`<[^>]*>`)
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	seen := map[string]int{}
	for _, heading := range regexp.MustCompile(`<h\d>(.*)</h\d>`).FindAllStringSubmatch(rendered.String(), -1) {
		title := strings.ToLower(stdhtml.UnescapeString(tags.ReplaceAllString(heading[1], "")))
		anchor := strings.ReplaceAll(punctuation.ReplaceAllString(title, ""), " ", "-")
		seen[anchor]++
		if seen[anchor] > 1 {
			anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
		}
		p.anchors = append(p.anchors, anchor)
	}
	return p
}

func pagesMatching(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(filepath.Join("../..", pattern))
		if matches == nil {
			t.Fatalf("nothing matches %s", pattern)
		}
		paths = append(paths, matches...)
	}
	return paths
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for _, path := range pagesMatching(t, "*.md", "docs/*.md", "examples/*/README.md") {
		for _, link := range readPage(t, path).links {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, link)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors, anchor) {
				t.Errorf("%s links to %s, which is no heading", path, link)
			}
		}
	}
}

func TestTheManualIsShortAndTheReadmeListsIt(t *testing.T) {
	const maxPages = 22
	pages := pagesMatching(t, "docs/*.md")
	if len(pages) > maxPages {
		t.Errorf("the manual has %d pages; merge those that share a subject, to leave %d", len(pages), maxPages)
	}
	listed := readPage(t, "../../README.md").links
	for _, path := range pages {
		if !slices.Contains(listed, "docs/"+filepath.Base(path)) {
			t.Errorf("README.md does not link to %s", path)
		}
	}
}
