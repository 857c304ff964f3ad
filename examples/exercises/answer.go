package main

import (
	"fmt"
	"go/doc/comment"
	"io"
	"strings"

	"github.com/gradregime/gradregime/examples/internal/figure"
	"github.com/gradregime/gradregime/internal/encode"
)

type answer struct {
	parts  []part
	panels []figure.Panel
}

// A part is a paragraph, and the table that it introduces, if any.
type part struct {
	text   string
	header []string
	rows   []row
}

type row struct {
	label  string
	values []float64 // NaN stands for a quantity that is undefined
}

func (p *part) add(label string, values ...float64) { p.rows = append(p.rows, row{label, values}) }

func (p part) print(w io.Writer) {
	paragraph := &comment.Paragraph{Text: []comment.Text{comment.Plain(p.text)}}
	fmt.Fprintf(w, "%s\n", (&comment.Printer{TextWidth: 90}).Text(&comment.Doc{Content: []comment.Block{paragraph}}))
	if p.header == nil {
		return
	}
	lines := [][]string{append([]string{"  " + p.header[0]}, p.header[1:]...)}
	for _, r := range p.rows {
		cells := []string{"  " + r.label}
		for _, value := range r.values {
			cells = append(cells, strings.Replace(fmt.Sprintf("%.4g", value), "NaN", "undefined", 1))
		}
		lines = append(lines, cells)
	}
	fmt.Fprintln(w, encode.Table(lines))
}
