package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/gradregime/gradregime/clipping"
	"github.com/gradregime/gradregime/estimator"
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
	c.Precondition = nil // training clips the gradient before it scales it
	audit, err := clipping.EstimateBatch(context.Background(), sampleOf(in.layers...), c, o.clip,
		clipping.BatchOptions{Size: o.run.Batch}, seeds.New(seeds.Derive("diagnose clipping")))
	switch {
	case err == nil:
		return clipAudit{Audit: &audit, batch: o.run.Batch, threshold: o.clip}, nil
	case in.optimizer != nil: // its update needs the threshold, so the flag cannot just be dropped
		return clipAudit{Withheld: inTermsOfFlags(err).Error(), threshold: o.clip}, nil
	}
	return clipAudit{}, fmt.Errorf("-clip: %w", err)
}

// describe leaves out the warnings that have been given already.
func (a clipAudit) describe(given []estimator.Warning) string {
	switch {
	case a.Audit != nil:
		audit := *a.Audit
		audit.Warnings = slices.DeleteFunc(slices.Clone(audit.Warnings), func(w estimator.Warning) bool { return slices.Contains(given, w) })
		return fmt.Sprintf("\nClipping the gradient of each batch of %d to the norm %v:\n%v\n", a.batch, a.threshold, audit)
	case a.Withheld != "":
		return "\nClipping is allowed for above, but could not be audited: " + encode.Text(a.Withheld) + ".\n"
	}
	return ""
}
