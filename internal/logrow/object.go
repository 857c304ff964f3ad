package logrow

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

var (
	errCut    = errors.New("it ends within its JSON object, which must be whole and on one line")
	errSyntax = errors.New("it is not JSON")
)

// startsJSON says whether a text begins an object whose first key is in double quotes.
func startsJSON(text []byte) bool {
	return text[0] == '{' && bytes.HasPrefix(skipSpace(text[1:]), []byte(`"`))
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

func unexpected(rest []byte) error {
	if len(rest) == 0 {
		return errCut
	}
	return fmt.Errorf("%w at %.20q", errSyntax, rest)
}

// parseWhole is parseObject for a text that holds nothing else.
func (r *reader) parseWhole(text []byte) error {
	if len(text) == 0 || text[0] != '{' {
		return fmt.Errorf("%.40q is not a JSON object", text)
	}
	rest, err := r.parseObject(text)
	if err == nil && len(skipSpace(rest)) > 0 {
		return fmt.Errorf("%.40q follows its JSON object", rest)
	}
	return err
}

// parseObject adds to the row the members of the JSON object or Python dict
// with which a text begins, and returns the rest. Unlike encoding/json it takes
// Python's quotes and NaN, and allocates nothing.
func (r *reader) parseObject(text []byte) (rest []byte, err error) {
	if text = skipSpace(text[1:]); len(text) > 0 && text[0] == '}' {
		return text[1:], nil
	}
	for place := 0; ; place++ {
		if len(text) == 0 || text[0] != '"' && text[0] != '\'' {
			return nil, unexpected(text)
		}
		var key, value []byte
		if key, text = cutValue(text); len(text) == 0 || text[0] != ':' {
			return nil, unexpected(text)
		}
		if value, text = cutValue(skipSpace(text[1:])); len(text) == 0 || len(value) == 0 {
			return nil, unexpected(text)
		}
		if name := r.names.at(place, unquote(key)); name.Role != Other {
			r.row.add(name, unquote(value))
		}
		switch text[0] {
		case '}':
			return text[1:], nil
		case ',':
			text = skipSpace(text[1:])
		default:
			return nil, unexpected(text)
		}
	}
}

// structural marks the bytes that can begin or end a value.
var structural = [256]bool{'"': true, '\'': true, '{': true, '[': true, '(': true, '}': true, ']': true, ')': true, ',': true, ':': true, ' ': true, '\t': true, '\n': true}

// cutValue parts a text after its first value. The rest is empty if that does not end.
func cutValue(text []byte) (value, rest []byte) {
	depth := 0
	for i := 0; i < len(text); i++ {
		b := text[i]
		if !structural[b] {
			continue
		}
		switch {
		case depth == 0 && i > 0 && b != '(':
			return text[:i], skipSpace(text[i:])
		case b == '"' || b == '\'':
			for i++; i < len(text) && text[i] != b; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case b == '{' || b == '[' || b == '(':
			depth++
		case depth == 0:
			return nil, text
		case b == '}' || b == ']' || b == ')':
			depth--
		}
		if depth == 0 && i < len(text) {
			return text[:i+1], skipSpace(text[i+1:])
		}
	}
	return text, nil
}

func unquote(text []byte) []byte {
	if len(text) < 2 || text[0] != '"' && text[0] != '\'' {
		return text
	}
	if bytes.IndexByte(text, '\\') >= 0 {
		var plain string
		if json.Unmarshal(text, &plain) == nil {
			return []byte(plain)
		}
	}
	return bytes.TrimSpace(text[1 : len(text)-1])
}
