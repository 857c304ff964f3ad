package logrow

import (
	"regexp"
	"slices"
	"strings"
)

// A Role is what a column stands for.
type Role int

// The roles.
const (
	Other Role = iota
	Step
	Epoch
	Rate
	Loss
	Batch
	Count // of the examples or tokens so far
	Run   // the name of a row's run
	Split // whether a row is of training or of evaluation
	Value // whatever its file is named after
	Fact  // about the whole run

	Workers
	RowSize
	MeanSquaredNorm
	SquaredNormOfMean
)

// A Meaning is what the words of a name say.
type Meaning struct {
	Role    Role
	Rank    int  // among the names of one role, the lowest fits best
	Given   bool // the user named it
	HeldOut bool // it speaks of evaluation
	Tokens  bool // it counts tokens, and not examples
	Mean    bool // it is the mean over an epoch
}

// The ranks of steps.
const (
	globalStep = iota
	plainStep
	callStep // W&B's _step
	otherStep
	bareStep // the 198 of 198/21400
)

// Given holds the names that the user chose for some roles. They replace the
// usual ones, or if Optional only come before them.
type Given struct {
	Step, Rate, Loss, Batch []string
	Optional                bool
}

// Meaning returns what a name stands for.
func (g Given) Meaning(name string) Meaning {
	m := usualMeaning(name)
	for role, names := range [...][]string{Step: g.Step, Rate: g.Rate, Loss: g.Loss, Batch: g.Batch} {
		if slices.ContainsFunc(names, func(given string) bool { return canonical(given) == canonical(name) }) {
			m.Role, m.Rank, m.Given = Role(role), -1, true
			if slices.Contains(names, name) {
				m.Rank--
			}
			return m
		}
	}
	if !g.Optional && len(g.For(m.Role)) > 0 {
		m.Role = Other
	}
	return m
}

// For returns the names that were given for a role.
func (g Given) For(role Role) []string {
	switch role {
	case Step:
		return g.Step
	case Rate:
		return g.Rate
	case Loss:
		return g.Loss
	case Batch, Count, Workers:
		return g.Batch
	}
	return nil
}

var wordBreaks = strings.NewReplacer(" ", "_", "\u00a0", "_", "-", "_", "/", "_", ".", "_")

func canonical(name string) string {
	return wordBreaks.Replace(strings.ToLower(strings.TrimSpace(name)))
}

// SplitRun parts a name such as "run-a - train/loss", from a chart of several runs.
func SplitRun(name string) (run, rest string) {
	if i := strings.LastIndex(name, " - "); i > 0 && !slices.Contains(kindWords, strings.ToLower(name[:i])) {
		return name[:i], name[i+3:]
	}
	return "", name
}

// words are the parts of a name, in lower case.
type words []string

var (
	word  = regexp.MustCompile(`\p{Lu}+\p{Ll}*|\p{Ll}+|\d+`)
	unit  = regexp.MustCompile(`[(\[].*[)\]]$`)
	glued = strings.NewReplacer("learning rate", "lr", "learningrate", "lr", "globalstep", "global step",
		"batchsize", "batch size", "held out", "heldout", "loss", " loss ")
)

func wordsOf(name string) words {
	return strings.Fields(glued.Replace(strings.ToLower(strings.Join(word.FindAllString(name, -1), " "))))
}

func (w words) has(some ...string) bool {
	return slices.ContainsFunc(w, func(word string) bool { return slices.Contains(some, word) })
}

// only says whether every word is in one of the lists.
func (w words) only(lists ...[]string) bool {
	allowed := slices.Concat(lists...)
	return !slices.ContainsFunc(w, func(word string) bool { return !slices.Contains(allowed, word) })
}

var (
	heldOutWords  = strings.Fields("eval evaluation val valid validation test dev heldout tel evaluate evaluated evaluating validate validating")
	trainingWords = strings.Fields("train training trainer trl")
	kindWords     = slices.Concat(heldOutWords, trainingWords)
	phaseNames    = strings.Fields("train training eval evaluation val valid validation") // a run may well be called test
	stepWords     = strings.Fields("step steps iter iters itr iteration iterations update updates")
	lossWords     = strings.Fields("loss trl tel")
	countWords    = strings.Fields("samples examples sequences tokens")

	// These make a name that of a bound, a speed, a setting, or the same on another axis.
	notMeasures = strings.Fields("min max std best peak time ms sec second seconds vs scale scaler scaling weight ratio norm")

	exactNames = map[string]Role{
		"epoch": Epoch, "epochs": Epoch, "ep": Epoch, "current_epoch": Epoch, "train_epoch": Epoch, "epoch_train": Epoch,
		"run": Run, "run_name": Run, "run_id": Run, "name": Run, "experiment": Run, "experiment_name": Run, "exp_name": Run,
		"mode": Split, "split": Split, "phase": Split, "value": Value,
		"train_runtime": Fact, "train_batch_size": Fact, "max_steps": Fact, "total_flos": Fact, "log_history": Fact,
		"workers": Workers, "row_size": RowSize, "mean_squared_norm": MeanSquaredNorm, "squared_norm_of_mean": SquaredNormOfMean,
	}
)

// bareName stands for the name of a step that was printed without one.
const bareName = "N/M"

func usualMeaning(name string) Meaning {
	_, name = SplitRun(strings.TrimSpace(name))
	all := wordsOf(name)
	m := Meaning{HeldOut: all.has(heldOutWords...), Tokens: all.has("token", "tokens")}
	name = unit.ReplaceAllString(name, "")
	w := wordsOf(name)
	last := strings.Join(wordsOf(name[strings.LastIndex(name, "/")+1:]), "_")
	switch role := exactNames[last]; {
	case name == bareName:
		m.Role, m.Rank = Step, bareStep
	case role != Other && (!strings.Contains(name, "/") || role == Epoch && !w.has(notMeasures...) || role >= Fact):
		m.Role, m.Rank = role, len(w)
	case w.has(notMeasures...):
	case w.has(lossWords...) && w[len(w)-1] != "lr":
		m.Role, m.Rank = lossRank(w, m.HeldOut)
		m.Mean = !m.HeldOut && w.has("epoch")
	case w.has("lr"):
		m.Role, m.Rank = rateRank(w)
	case m.HeldOut:
	case w.has("batch", "bs", "bsz", "gbs") || w.has(countWords...) && w.has("per") && w.has(stepWords...):
		m.Role, m.Rank = batchRank(w)
	case w.has(countWords...):
		if w.only(countWords, trainingWords, strings.Fields("consumed seen total num n input processed trained cumulative global throughput")) {
			m.Role = Count
		}
	case w.has(stepWords...) || last == "s" && len(w) == 1:
		m.Role, m.Rank = stepRank(name, w)
	case len(w) > 0 && w[len(w)-1] == "epoch" && !w.has("per"):
		m.Role, m.Rank = Epoch, 10
	}
	return m
}

// The ranks of losses. A loss of the test set comes one after each.
const (
	plainLoss = 0
	wholeLoss = 2 // such as lm_loss
	epochLoss = 4
	otherLoss = 8
)

func lossRank(w words, heldOut bool) (Role, int) {
	rank, spans := plainLoss, []string{"step", "epoch"}
	switch {
	case w.has("ppl", "perplexity", "grad", "coef", "aux", "z", "kl", "reg", "router", "balancing"):
		return Other, 0
	case heldOut && w.has("step"): // Lightning numbers these by batches of validation
		return Other, 0
	case !w.only(lossWords, kindWords, spans, strings.Fields("lm total value cross entropy")):
		rank = otherLoss
	case !heldOut && w.has("epoch"):
		rank = epochLoss
	case !w.only(lossWords, kindWords, spans):
		rank = wholeLoss
	}
	if w.has("test") {
		rank++
	}
	return Loss, rank
}

func rateRank(w words) (Role, int) {
	after := w[slices.Index(w, "lr")+1:]
	switch {
	case w.has("momentum", "warmup", "init", "initial", "final", "end", "mult", "factor"):
		return Other, 0
	case len(after) > 0 && after[:1].has("decay", "scheduler") && w[len(w)-1] != "lr":
		return Other, 0
	case w.only(trainingWords, strings.Fields("lr optim optimizer current")):
		return Rate, 0
	case w.has("base"):
		return Rate, 2
	}
	return Rate, 1
}

func batchRank(w words) (Role, int) {
	whole := strings.Fields("global total effective gbs")
	switch {
	case w.has("micro", "device", "gpu", "local", "rank", "worker"):
		return Other, 0
	case len(w) == 1 && w[0] == "batch":
		return Batch, 2
	case !w.has("size", "bs", "bsz", "gbs") && !w.has(countWords...) && !w.only(whole, []string{"batch"}):
		return Other, 0
	case w.has(whole...):
		return Batch, 0
	}
	return Batch, 1
}

func stepRank(name string, w words) (Role, int) {
	switch {
	case w.has("per", "total", "warmup", "skipped", "nan", "size", "accumulation", "accum", "save", "logging", "avg", "remaining", "rms"):
		return Other, 0
	case name == "_step":
		return Step, callStep
	case w.has("global"):
		return Step, globalStep
	case w.only(stepWords, trainingWords, strings.Fields("s current num n optimizer")):
		return Step, plainStep
	}
	return Step, otherStep
}
