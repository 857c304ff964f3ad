package main

import (
	"fmt"
	"go/doc/comment"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/gradregime/gradregime/examples/internal/figure"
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
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  "+strings.Join(p.header, "\t"))
	for _, r := range p.rows {
		fmt.Fprint(table, "  "+r.label)
		for _, value := range r.values {
			if math.IsNaN(value) {
				fmt.Fprint(table, "\tundefined")
			} else {
				fmt.Fprintf(table, "\t%.4g", value)
			}
		}
		fmt.Fprintln(table)
	}
	table.Flush()
	fmt.Fprintln(w)
}
