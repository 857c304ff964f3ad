package runlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

var errCut = errors.New("it ends within its JSON object, which must be whole and on one line")

// readJSONLines reads an object from each line, starting with the current one.
func readJSONLines(in *lines, use func(Row) error) error {
	var cut error // no fault unless more follows
	for more := true; more; more = in.next() {
		switch {
		case cut != nil:
			return cut
		case in.long():
			return in.fault(errLongRow)
		case in.comment():
			continue
		}
		line := bytes.TrimSpace(in.text)
		cells, err := parseObject(quoteNonFinite(line))
		switch {
		case err == nil:
			err = use(Row{Cells: cells, number: in.number})
		case errors.Is(err, errCut), in.last && line[0] == '{':
			cut, err = in.fault(errCut), nil
		}
		if err != nil {
			return in.fault(err)
		}
	}
	return in.err
}

// parseObject returns an object's members in the order of their names.
func parseObject(text []byte) ([]Cell, error) {
	if text[0] != '{' {
		return nil, fmt.Errorf("%.40q is not a JSON object", text)
	}
	var members map[string]json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(&members); {
	case err == io.ErrUnexpectedEOF:
		return nil, errCut
	case err != nil:
		return nil, fmt.Errorf("it is not JSON: %w", err)
	case decoder.InputOffset() < int64(len(text)):
		return nil, fmt.Errorf("%.40q follows its JSON object", text[decoder.InputOffset():])
	}
	cells := make([]Cell, 0, len(members))
	for name, value := range members {
		cells = append(cells, Cell{Name: name, Text: string(bytes.Trim(value, `" `)), decimal: "."})
	}
	slices.SortFunc(cells, func(a, b Cell) int { return strings.Compare(a.Name, b.Name) })
	return cells, nil
}

var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"?|NaN|-?Infinity`)

// quoteNonFinite makes strings of the NaN and Infinity that Python writes and JSON forbids.
func quoteNonFinite(text []byte) []byte {
	if !bytes.Contains(text, []byte("NaN")) && !bytes.Contains(text, []byte("Infinity")) {
		return text
	}
	return stringOrNonFinite.ReplaceAllFunc(text, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return fmt.Appendf(nil, `"%s"`, token)
	})
}

var opening = regexp.MustCompile(`^(\[\s*\{|\[$|\{$)`)

// opensDocument says whether a first line begins JSON that is not one row a line.
func opensDocument(line []byte) bool {
	line = bytes.TrimSpace(line)
	if opening.Match(line) {
		return true
	}
	return line[0] == '{' && (bytes.HasSuffix(line, []byte(",")) || bytes.Contains(line, []byte(`"log_history"`)))
}

// readDocument reads the rest of the text as JSON values that hold rows.
func readDocument(in *lines, use func(Row) error) error {
	whole := io.MultiReader(bytes.NewReader(in.text), in.reader)
	text, err := io.ReadAll(&limited{whole, maxFileBytes})
	if err != nil {
		return err
	}
	text = quoteNonFinite(text)
	row := Row{inDocument: true}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); err == io.EOF {
			return nil
		} else if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			in.number += bytes.Count(text[:min(int(syntax.Offset), len(text))], []byte("\n"))
			return in.fault(fmt.Errorf("it is not JSON: %w", err))
		} else if err != nil {
			return errors.New("it ends within its JSON; is it still being written?")
		}
		var entries []json.RawMessage
		entries, row.fromTrainer = entriesOf(value)
		for _, entry := range entries {
			row.number++
			if row.Cells, err = parseObject(entry); err == nil {
				err = use(row)
			}
			if err != nil {
				return row.fault(err)
			}
		}
	}
}

// entriesOf returns the elements of an array, the history in a trainer's
// state, or else the value itself.
func entriesOf(value json.RawMessage) (entries []json.RawMessage, fromTrainer bool) {
	if json.Unmarshal(value, &entries) == nil {
		return entries, false
	}
	var state struct {
		History []json.RawMessage `json:"log_history"`
	}
	if json.Unmarshal(value, &state) == nil && state.History != nil {
		return state.History, true
	}
	return []json.RawMessage{value}, false
}
