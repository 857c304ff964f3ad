package main

import (
	"context"
	"fmt"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/examples/internal/cli"
	"github.com/gradregime/gradregime/internal/encode"
	"github.com/gradregime/gradregime/seeds"
)

// A clipAudit is the answer to -clip, and is zero without that flag.
type clipAudit struct {
	Audit    *clipping.BatchAudit `json:"clipping,omitempty"`
	Withheld string               `json:"clipping_withheld,omitempty"`

	batch     int
	threshold float64
}

func (in input) auditClipping(o options, status *cli.Status) (clipAudit, error) {
	if o.clip == 0 {
		return clipAudit{}, nil
	}
	status.Show("auditing clipping")
	defer status.Show("")
	c := in.contract
	c.Precondition = nil // clipping comes first
	audit, err := clipping.EstimateBatch(context.Background(), sampleOf(in.layers...), c, o.clip,
		clipping.BatchOptions{Size: o.run.Batch}, seeds.New(seeds.Derive("diagnose clipping")))
	switch {
	case err == nil:
		return clipAudit{Audit: &audit, batch: o.run.Batch, threshold: o.clip}, nil
	case in.optimizer != nil: // its update needs the threshold, so the flag cannot just be dropped
		return clipAudit{Withheld: inTermsOfFlags(err).Error()}, nil
	}
	return clipAudit{}, fmt.Errorf("-clip: %w", err)
}

func (a clipAudit) String() string {
	switch {
	case a.Audit != nil:
		return fmt.Sprintf("\nClipping the gradient of each batch of %d to the norm %v:\n%v\n", a.batch, a.threshold, *a.Audit)
	case a.Withheld != "":
		return "\nClipping is allowed for above, but could not be audited: " + encode.Text(a.Withheld) + ".\n"
	}
	return ""
}
