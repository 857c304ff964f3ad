package main

import (
	"encoding/json"
	"fmt"
)

// settings are a schedule as a trainer takes it.
type settings struct {
	Warmup int `json:"warmup_steps"`
	Hold   int `json:"hold_steps"` // of a run that is under way, from where it stands
	Decay  int `json:"decay_steps"`

	HuggingFace *arguments `json:"hugging_face,omitempty"`
}

// arguments are those of Hugging Face's TrainingArguments.
type arguments struct {
	Rate      float64 `json:"learning_rate"`
	Steps     int     `json:"max_steps"`
	Warmup    int     `json:"warmup_steps"`
	Scheduler string  `json:"lr_scheduler_type"`
	Keywords  struct {
		Decay int     `json:"num_decay_steps,omitzero"`
		Form  string  `json:"decay_type,omitzero"`
		Floor float64 `json:"min_lr_rate,omitzero"`
	} `json:"lr_scheduler_kwargs"`
}

// settings returns nil for the user's own schedule, and for a lever.
func (p *plan) settings(c candidate) *settings {
	if c.Name == ownName || c.lever {
		return nil
	}
	s := &settings{Warmup: p.Warmup}
	if c.Shape.Share > 0 {
		s.Decay = c.Steps - c.CoolsFrom
	}
	s.Hold = c.Steps - p.Done - s.Warmup - s.Decay
	if p.Done > 0 && (p.moving || p.Peak != p.Logs[0].Peak) {
		return s // a resumed trainer takes its peak from the checkpoint
	}
	a := &arguments{Rate: p.Peak, Steps: c.Steps, Warmup: p.Warmup, Scheduler: "warmup_stable_decay"}
	if p.Done > 0 {
		a.Warmup = p.Logs[0].warmup
	}
	switch {
	case s.Decay == 0:
		a.Scheduler = "constant_with_warmup"
	case c.Shape.Final > 0 && p.Done > 0:
		return s
	case c.Shape.Final > 0: // warmup_stable_decay would start its warm-up from the floor
		a.Scheduler, a.Keywords.Floor = "cosine_with_min_lr", c.Shape.Final
	case c.Shape.Form == "sqrt":
		a.Keywords.Decay, a.Keywords.Form = s.Decay, "1-sqrt"
	default:
		a.Keywords.Decay, a.Keywords.Form = s.Decay, string(c.Shape.Form)
	}
	s.HuggingFace = a
	return s
}

// String gives them as Python.
func (a arguments) String() string {
	keywords, _ := json.Marshal(a.Keywords) // finite numbers and text cannot fail
	return fmt.Sprintf("learning_rate=%.4g, max_steps=%d, warmup_steps=%d, lr_scheduler_type=%q,\n  lr_scheduler_kwargs=%s",
		a.Rate, a.Steps, a.Warmup, a.Scheduler, keywords)
}
