// Package tokens estimates how many tokens a text is. It uses OpenAI's o200k
// vocabulary, so for any other model a count is an estimate, and is labelled as one.
package tokens

import (
	"strings"
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"
)

// Loading the vocabulary takes some 40 ms, which most commands should not pay.
var vocabulary = sync.OnceValue(codec.NewO200kBase)

// Count returns the estimate for text.
func Count(text string) int {
	// Encoding takes quadratic time in the length of a word, so text goes in pieces.
	const piece = 4096
	n := 0
	for text != "" {
		end := min(len(text), piece)
		if i := strings.LastIndexByte(text[:end], '\n'); i > 0 && end < len(text) {
			end = i + 1
		}
		count, err := vocabulary().Count(strings.ToValidUTF8(text[:end], "?"))
		if err != nil {
			count = end / 4 // a token is about four bytes
		}
		n += count
		text = text[end:]
	}
	return n
}
