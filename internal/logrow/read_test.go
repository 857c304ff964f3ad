package logrow

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/gradregime/gradregime/internal/testkit"
)

// rowsOf spells out the step and the loss of each row that has a step.
func rowsOf(log string) (string, error) {
	var rows strings.Builder
	_, err := Read(iotest.HalfReader(strings.NewReader(log)), Given{}, func(row *Row) error {
		step, stepErr := row.Find(Step, "step")
		loss, lossErr := row.Find(Loss, "loss")
		if err := errors.Join(stepErr, lossErr); err != nil || step.Empty() || loss.Name == nil || row.Ending != Whole {
			return err
		}
		count, err := step.Count()
		if err != nil {
			return err
		}
		value, err := loss.Number()
		fmt.Fprintf(&rows, "%d:%g ", count, value)
		return err
	})
	return rows.String(), err
}

func wantError(t *testing.T, err error, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got the error %v, want one with %q", err, mention)
		}
	}
}

const (
	cleanRows  = "500:4.25 1000:3.125 "
	cleanTable = "step,loss\n500,4.25\n1000,3.125\n"
	firstLine  = `{"step": 500, "loss": 4.25}`
	secondLine = `{"step": 1000, "loss": 3.125}`
	cleanLines = firstLine + "\n" + secondLine + "\n"
	cleanState = "{\n  \"best_metric\": NaN,\n  \"log_history\": [\n" + firstLine + ",\n" + secondLine + "\n]\n}\n"
)

func padTo(line string, length int) string { return line + strings.Repeat(" ", length-len(line)) }

func TestEveryFormGivesTheSameRows(t *testing.T) {
	forms := map[string]string{
		"tabs":                    strings.ReplaceAll(cleanTable, ",", "\t"),
		"semicolons":              strings.ReplaceAll(cleanTable, ",", ";"),
		"decimal commas":          "step;loss\n500;4,25\n1000;3,125\n",
		"points for thousands":    "step;loss\n500;4,25\n1.000;3,125\n",
		"commas for thousands":    "step,loss\n500,4.25\n\"1,000\",3.125\n",
		"a mark for each column":  "lr;step;loss\n0.5;500;4,25\n0.5;1.000;3,125\n",
		"spaces for thousands":    "step;loss\n500;4,25\n1\u00a0000;3,125\n",
		"three decimals":          "step\tloss\n500.000\t4.25\n1000.000\t3.125\n",
		"quoted decimal commas":   "step,loss\n500,\"4,25\"\n1000,\"3,125\"\n",
		"numpy.savetxt":           "# step,loss\n5.0e+02,4.25e+00\n1.0e+03,3.125e+00\n",
		"titles":                  "sep=,\n\"Loss, by step\nStep, loss and rate\n,\n" + cleanTable,
		"the most titles":         strings.Repeat("title\n", maxTitleLines) + cleanTable,
		"capitals and spaces":     " STEP , \"Loss\"\n 500 , 4.25 \n1000, \"3.125\" \n",
		"an index column":         ",step,loss\n0,500,4.25\n1,1000,3.125\n",
		"empty cells":             "step,loss,note\n500,4.25\n,,\n1000,3.125,,,\n",
		"a note of two lines":     "step,note,loss\n500,\"a \"\"b\"\"\n\n7,step\",4.25\n1000,caf\xe9,3.125\n",
		"a comment":               "step,loss\n500,4.25\n# resumed\n1000,3.125\n",
		"a second header":         "step,loss\n500,4.25\n\ufeffloss,step\n3.125,1000\n",
		"a cut row":               cleanTable + "15",
		"a cut quote":             cleanTable + "1500,\"3.",
		"the longest row":         "step,loss\n" + padTo("500,4.25", maxRowBytes) + "\r\n1000,3.125\n",
		"the longest line":        padTo(firstLine, maxRowBytes) + "\r\n" + secondLine,
		"a title above JSON":      "[run 3]\n" + cleanLines,
		"Python's words":          strings.ReplaceAll(cleanLines, "{", `{"a": [NaN, -Infinity], "b": "NaN \" Infinity", `),
		"quoted and listed":       `{"step": "500", "loss": [4.25]}` + "\n" + secondLine,
		"an array":                "[" + firstLine + ", " + secondLine + "]",
		"indented objects":        strings.ReplaceAll(cleanLines, "{", "{\n  "),
		"a state on one line":     strings.ReplaceAll(cleanState, "\n", ""),
		"a state on a long line":  strings.Replace(strings.ReplaceAll(cleanState, "\n", ""), "[", padTo("[", 2*maxRowBytes), 1),
		"a state that opens late": strings.Replace(cleanState, "\n", "", 1),
	}
	for name, clean := range map[string]string{"table": cleanTable, "lines": cleanLines, "state": cleanState} {
		forms[name] = clean
		forms[name+" from Windows"] = "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
		forms[name+" from an old Mac"] = strings.ReplaceAll(clean, "\n", "\r")
		forms[name+" in UTF-16"] = testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean))
		forms[name+" with blank lines"] = "\n" + strings.ReplaceAll(clean, "\n", "\n \t\r\n\n")
		forms[name+" with no last line end"] = strings.TrimSpace(clean)
	}
	for name, log := range forms {
		if got, err := rowsOf(log); got != cleanRows || err != nil {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, cleanRows)
		}
	}
}

func TestNumbersWithThousands(t *testing.T) {
	for text, want := range map[string]float64{"1,234.5": 1234.5, "1.234,5": 1234.5, "1 234,5": 1234.5, "1'234": 1234, "1.234.567": 1234567, "1234,567": 1234.567, "0,001": 0.001} {
		if got, err := (&Cell{Text: []byte(text)}).Number(); got != want || err != nil {
			t.Errorf("%s gave %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestALastLineOfJSONCutAnywhere(t *testing.T) {
	const next = `{"note": "é", "step": 3, "a": null, "b": -Infinity, "loss": 1e-05}`
	for length := range len(next) {
		ends := []string{"", "\r\n\r\n"}
		if strings.Contains(next[:length], "-") {
			ends = ends[:1] // half of Python's word is bad JSON, once a line end follows
		}
		for _, end := range ends {
			if got, err := rowsOf(cleanLines + next[:length] + end); got != cleanRows || err != nil {
				t.Errorf("after %q: got %q, %v", next[:length]+end, got, err)
			}
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for _, c := range []struct{ name, log, want string }{
		{"cut, and not the last", cleanLines + firstLine[:9] + "\n\n" + firstLine, "line 3: it ends within"},
		{"cut, and then resumed", cleanLines + firstLine[:12] + cleanLines, "line 3: it is not JSON"},
		{"two objects", cleanLines + firstLine + cleanLines, "follows its JSON object"},
		{"the end of an object", cleanLines + "1 \x1b[2J}\n", `line 3: "1 \x1b[2J}" is not a JSON object`},
		{"a long line", cleanLines + padTo(firstLine, maxRowBytes+1) + "\n", "line 3: the row is longer than the limit of 1 MiB"},
		{"a long row", cleanTable + padTo("1,2", maxRowBytes+1), "line 4: the row is longer"},
		{"no line end at all", strings.Repeat("x", 3*maxRowBytes), "line 1: the row is longer"},
		{"an open quote", cleanTable + "1,\"2\n3,4\n", `line 4: extraneous or missing "`},
		{"an open quote in a long log", cleanTable + "1,\"2\n" + strings.Repeat("3,4\n", maxRowBytes/4), "is a quote left open?"},
		{"decimal commas among commas", cleanTable + "1500,3,1\n", "line 4: it has 3 cells, and the header has 2"},
		{"thousands or decimals", "step;loss\n1.000;3\n", "line 2: step is `1.000`, which may have thousands or decimals"},
		{"a line counted past Windows line ends", "step,loss\r\n\r\n1,x\r\n", "line 3: "},
		{"two marks in a column", "step;loss\n1;4,25\n2;3.125\n", "line 3: loss is `3.125`, which may have"},
		{"a mark unlike the log's", "lr;step;loss\n0.5;1;3,125\n", "line 2: loss is `3,125`, which may have"},
		{"part of a step", cleanTable + "1.5,3\n", "line 4: step is `1.5`, must be a whole number"},
		{"a word", cleanTable + "1500,high\n", "line 4: loss is `high`, must be a number"},
		{"a list", `{"step": 1, "loss": [1,2]}`, "loss is `[1,2]`, must be a number"},
		{"a column twice", "step,loss,loss\n1,2,3\n", `both "loss" and "loss"`},
		{"no header", "1,2\n3,4\n", `it begins "1,2"`},
		{"too many titles", strings.Repeat("title\n", maxTitleLines+1) + cleanTable, "no header with two known columns"},
		{"compressed", "\x1f\x8b\x08\x00\x00", "not plain text"},
		{"a cut state", cleanState[:60], "it ends within its JSON"},
		{"a damaged state", strings.Replace(cleanState, "3.125", "3.1 25", 1), "entry 2: it is not JSON"},
		{"a bad entry", strings.Replace(cleanState, "3.125", "true", 1), "entry 2: loss is `true`"},
		{"an array of numbers", "[\n1]", `entry 1: "1" is not a JSON object`},
	} {
		t.Run(c.name, func(t *testing.T) { wantError(t, testkit.Err(rowsOf(c.log)), c.want) })
	}
}

func TestTheErrorOfAReaderEndsTheLog(t *testing.T) {
	broken := errors.New("broken")
	for _, start := range []string{"", cleanTable + "1500,3", cleanLines, cleanState} {
		log := io.MultiReader(strings.NewReader(start), iotest.ErrReader(broken))
		if _, err := Read(log, Given{}, func(*Row) error { return nil }); !errors.Is(err, broken) {
			t.Errorf("after %q: got %v", start, err)
		}
	}
}

func TestPrintedLines(t *testing.T) {
	for line, want := range map[string]string{
		"Epoch [1/10], Step [100/600], Loss: 0.25":                     "Epoch=1 Step=100 Loss=0.25",
		"Epoch(train) [2][  50/2500]  lr: 1.0e-04  eta: 1:02:03":       "Epoch(train=2 N/M=50 lr=1.0e-04",
		"01/02/2024 10:00:00 - INFO - step 1,200 - loss nan - lr -1.5": "step=1,200 loss=nan lr=-1.5",
		"| Eval 3 at step 12000 | time: 2685.36s | valid loss 3.83.":   "step=12000 valid loss=3.83",
		"valid | epoch 001 | loss 5.1 | num_updates 100":               "epoch=001 validation loss=5.1 num_updates=100",
		"step 5 loss 2 val_acc 0.5":                                    "step=5 loss=2",
		`step 5: {"loss": 2.5, "note": "lr 7"}`:                        "loss=2.5 step=5",
		"saving the checkpoint of step 500":                            "",
	} {
		var got []string
		Read(strings.NewReader(line+"\n"), Given{}, func(row *Row) error {
			for _, c := range row.Cells {
				got = append(got, c.Name.Text+"="+string(c.Text))
			}
			return nil
		})
		if strings.Join(got, " ") != want {
			t.Errorf("%q gave %q, want %q", line, got, want)
		}
	}
}

func TestWhatNamesStandFor(t *testing.T) {
	for role, names := range map[Role]string{
		Step:  "s|Step|trainer/global_step|current_steps|num_updates|_step|globalStep",
		Rate:  "lr-AdamW/no_decay|optim/learning_rate_group0|learning-rate/learning-rate|LearningRate|loss-1 - train/lr|lr_scheduler/lr",
		Loss:  "trl|tel|lr_0.1/loss|lm loss validation|eval/c4/CrossEntropyLoss|train_loss_step|valloss|reduced_train_loss",
		Batch: "batch|Batch size|global_batch_size|batch_size_in_tokens|bsz|tokens_per_step",
		Count: "consumed samples|throughput/total_tokens|num_input_tokens_seen",
		Other: "total_steps|steps_per_second|lr-SGD-momentum|lr-AdamW-weight_decay|lr_decay|learning_rate_peak|loss_scale|loss__MIN|" +
			"lm loss vs samples|lm loss validation ppl|val_loss_step|batch_idx|per_device_train_batch_size|ms/batch|tokens/s|num_workers|損失|",
	} {
		for name := range strings.SplitSeq(names, "|") {
			if got := (Given{}).Meaning(name).Role; got != role {
				t.Errorf("%q has the role %d, want %d", name, got, role)
			}
		}
	}
}

// The rows must not depend on how the bytes arrive.
func FuzzText(f *testing.F) {
	for _, log := range []string{cleanTable + "1500,\"3.", cleanLines, cleanState, "\x1b[1mstep 1/9 {'loss': tensor(2.), 'a': \"'\"}\rval step 1,000 loss=2e-"} {
		f.Add(log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		all := func(r io.Reader) string {
			var rows strings.Builder
			_, err := Read(r, Given{}, func(row *Row) error {
				for _, c := range row.Cells {
					x, err := c.Number()
					fmt.Fprintln(&rows, c.Name.Text, x, err, row.Ending)
				}
				return nil
			})
			return fmt.Sprint(&rows, err)
		}
		if whole, trickled := all(strings.NewReader(log)), all(iotest.OneByteReader(strings.NewReader(log))); whole != trickled {
			t.Errorf("got %q at once, and %q byte by byte", whole, trickled)
		}
	})
}

// Where encoding/json takes a line, the step must be what it finds.
func FuzzObject(f *testing.F) {
	f.Add(`{"a": [1, {"step": "}"}], "st\u0065p": 5e1, "b": "\"'("}`)
	f.Fuzz(func(t *testing.T, line string) {
		var members map[string]json.RawMessage
		if json.Unmarshal([]byte(line), &members) != nil || !strings.HasPrefix(line, "{") || strings.Contains(line, "\r") {
			return
		}
		r := reader{names: dictionary{byText: map[string]*Name{}}}
		if err := r.parseWhole([]byte(line)); err != nil {
			t.Fatal(err)
		}
		if want := members["step"]; plainNumber(want) && !slices.ContainsFunc(r.row.Cells, func(c Cell) bool { return string(c.Text) == string(want) }) {
			t.Errorf("the step %s was not found", want)
		}
	})
}
