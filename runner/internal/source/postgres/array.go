package postgres

import (
	"bytes"
	"fmt"

	"github.com/viewsync/viewsync/internal/landing"
	"github.com/viewsync/viewsync/runner/internal/value"
)

func arrayDecoder(kind *pgType) value.Decoder {
	var converter arrayConverter
	return func(w *value.Writer, raw []byte) error {
		converter = arrayConverter{json: converter.json[:0]}
		converter.array(kind, raw)
		if err := w.Text(converter.json); err != nil {
			return err
		}
		return w.SubstituteIf(converter.hadBounds, value.Renumbered)
	}
}

// arrayConverter rewrites an array as the server prints it, such as {{1,NULL},{"a b",4}}, as JSON.
type arrayConverter struct {
	json      []byte
	hadBounds bool
}

func (c *arrayConverter) array(kind *pgType, text []byte) {
	// Bounds, as in [0:1]={a,b}, are printed only if one does not start at 1.
	if bytes.HasPrefix(text, []byte("[")) {
		_, text, _ = bytes.Cut(text, []byte("="))
		c.hadBounds = true
	}
	for len(text) > 0 {
		length := 1
		switch text[0] {
		case '{':
			c.json = append(c.json, '[')
		case '}':
			c.json = append(c.json, ']')
		case kind.delimiter:
			c.json = append(c.json, ',')
		case '"':
			var element []byte
			element, length = unquote(text)
			c.element(kind.element, element)
		default:
			for length < len(text) && text[length] != kind.delimiter && text[length] != '}' {
				length++
			}
			if string(text[:length]) == "NULL" {
				c.json = append(c.json, "null"...)
			} else {
				c.element(kind.element, text[:length])
			}
		}
		text = text[length:]
	}
}

// unquote reads the quoted element at the start of text, and returns how many bytes it took.
func unquote(text []byte) (element []byte, length int) {
	for length = 1; length < len(text)-1 && text[length] != '"'; length++ {
		if text[length] == '\\' {
			length++
		}
		element = append(element, text[length])
	}
	return element, min(length+1, len(text))
}

func (c *arrayConverter) element(kind *pgType, text []byte) {
	isNumber := landing.Type{Kind: kind.kind}.IsNumber() && kind.oid != oidMoney
	switch {
	case kind.element != nil:
		c.array(kind, text)
	case kind.kind == landing.Boolean:
		c.json = fmt.Append(c.json, string(text) == "t")
	case kind.kind == landing.JSON, isNumber && !bytes.ContainsAny(text, "NI"): // JSON has no NaN or Infinity.
		c.json = append(c.json, text...)
	default:
		c.json = appendJSONString(c.json, text)
	}
}

// appendJSONString differs from encoding/json in that it never replaces a byte that is not UTF-8.
func appendJSONString(json, text []byte) []byte {
	json = append(json, '"')
	for _, b := range text {
		switch {
		case b == '"' || b == '\\':
			json = append(json, '\\', b)
		case b < ' ':
			json = fmt.Appendf(json, `\u%04x`, b)
		default:
			json = append(json, b)
		}
	}
	return append(json, '"')
}
