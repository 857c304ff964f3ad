package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

// formatJSON is as inert as the text, yet decodes to the names in the file.
// By itself encoding/json escapes few control codes beyond ASCII's.
func formatJSON(value any) (string, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, r := range string(data) + "\n" {
		if strconv.IsPrint(r) || r == '\n' { // a line break in a string is already escaped
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String(), nil
}
