package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"
)

func formatTable(rows [][]string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush() // writing to a Builder cannot fail
	return trailingSpaces.ReplaceAllString(text.String(), "")
}

// An empty last cell leaves the padding of the one before.
var trailingSpaces = regexp.MustCompile(`(?m) +$`)

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// inert spells out whatever a terminal would act on or hide: control codes,
// line breaks, changes of direction and the like. Invalid UTF-8 becomes U+FFFD.
func inert(text string) string {
	return escapeUnprintable(text, func(r rune) string { return strings.Trim(strconv.QuoteRune(r), "'") })
}

func escapeUnprintable(text string, escape func(rune) string) string {
	var escaped strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			escaped.WriteString(escape(r))
		}
	}
	return escaped.String()
}

// formatJSON is as inert as the text, yet decodes to the names in the file.
// By itself encoding/json escapes few control codes beyond ASCII's.
func formatJSON(value any) (string, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return "", err
	}
	return escapeUnprintable(string(data)+"\n", func(r rune) (escaped string) {
		if r == '\n' { // between values, since one in a string is already escaped
			return "\n"
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}), nil
}

// joinObjects encodes values as one JSON object that has the keys of them all.
// Embedding a report would not do, as its MarshalJSON would hide the rest.
func joinObjects(values ...any) ([]byte, error) {
	var members [][]byte
	for _, value := range values {
		object, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		if inner := object[1 : len(object)-1]; len(inner) > 0 {
			members = append(members, inner)
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}
