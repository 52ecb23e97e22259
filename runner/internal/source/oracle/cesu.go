package oracle

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The character set that Oracle calls UTF8 is CESU-8, which has each half of a surrogate
// pair in three bytes of its own. The driver passes those on, and they are no UTF-8.

const (
	surrogateLead = 0xED
	halfBytes     = 3
)

func hasSurrogate(text string) bool {
	return strings.IndexByte(text, surrogateLead) >= 0 && !utf8.ValidString(text)
}

// joinSurrogates leaves a half that is alone, to be counted like any other bad byte.
func joinSurrogates(text string) string {
	joined := make([]byte, 0, len(text))
	for text != "" {
		if len(text) >= 2*halfBytes {
			if r := utf16.DecodeRune(half(text), half(text[halfBytes:])); r != utf8.RuneError {
				joined, text = utf8.AppendRune(joined, r), text[2*halfBytes:]
				continue
			}
		}
		joined, text = append(joined, text[0]), text[1:]
	}
	return string(joined)
}

// half decodes the three bytes that text starts with, if they could be a surrogate.
func half(text string) rune {
	if text[0] != surrogateLead || utf8.RuneStart(text[1]) || utf8.RuneStart(text[2]) {
		return utf8.RuneError
	}
	return 0xD000 | rune(text[1]&0x3F)<<6 | rune(text[2]&0x3F)
}
