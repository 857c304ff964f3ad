package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// A work names something to time, here and in peers.py.
type work string

const (
	measure             work = "Measure"
	estimate            work = "Estimate"
	auditClipping       work = "clipping.Estimate"
	accumulate          work = "Accumulator.Add by rows"
	probe               work = "Probe.Add by rows"
	threshold           work = "PredictThreshold"
	precondition        work = "Adam.Precondition"
	preconditionClipped work = "Adam.Precondition with Clip"
	survey              work = "Survey"
	surveyEnd           work = "Survey after its last product at depth 64"
	predictPlain        work = "100 calls of Predict"
	predictEntropy      work = "100 calls of Predict with CrossEntropy"
	compareSchedules    work = "Compare of 100 schedules of 10,000 steps under AdamW"
	plainRead           work = "read"
	gonumColumns        work = "gonum"
	torchMoments        work = "torch"
	blasShortcut        work = "blas"
	normals             work = "normals"
	ensemble            work = "ensemble"
	tunedLoop           work = "tuned loop"
	expectation         work = "expectation"
)

// A shape is that of a sample: N(0.1, 1) from seed 0, in floats of so many bits.
type shape struct {
	Rows, Columns, Bits int

	// These are for this program alone.
	Layers int  // if not 0, the columns are in so many arrays, joined
	Zero   bool // all values are 0 instead
}

func float32s(rows, columns int) shape { return shape{Rows: rows, Columns: columns, Bits: 32} }
func float64s(rows, columns int) shape { return shape{Rows: rows, Columns: columns, Bits: 64} }

func (s shape) String() string {
	text := fmt.Sprintf("%d × %d float%d", s.Rows, s.Columns, s.Bits)
	if s.Layers > 0 {
		text += fmt.Sprintf(" in %d layers", s.Layers)
	}
	if s.Zero {
		text += ", all zeros"
	}
	return text
}

type request struct {
	Work  work
	Shape shape
}

// A reply holds the times of some repeats after a warm-up, and the work's
// result, or 0 if there is none to compare.
type reply struct {
	Seconds []float64
	Value   float64
	Bytes   float64 // for the warm-up: all that Go allocated, or the most that NumPy held
}

type runner interface {
	time(request) (reply, error)
}

// A process is a runner that takes requests and gives replies as lines of JSON. It
// starts at its first request.
type process struct {
	command *exec.Cmd
	input   io.WriteCloser
	output  *json.Decoder
}

func (p *process) start() error {
	p.command.Stderr = os.Stderr
	input, inputErr := p.command.StdinPipe()
	output, outputErr := p.command.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return err
	}
	p.input, p.output = input, json.NewDecoder(output)
	return p.command.Start()
}

// rest lets a process's idle threads stop spinning before the next contender's turn.
const rest = 250 * time.Millisecond

func (p *process) time(r request) (answer reply, err error) {
	if p.input == nil {
		if err := p.start(); err != nil {
			return reply{}, err
		}
	}
	defer time.Sleep(rest)
	if err := json.NewEncoder(p.input).Encode(r); err != nil {
		return reply{}, err
	}
	err = p.output.Decode(&answer)
	return answer, err
}

// stop ignores errors: a process that failed has already failed a request.
func (p *process) stop() {
	if p.input != nil {
		_ = p.input.Close()
		_ = p.command.Wait()
	}
}

// serve is the other end of a process.
func serve(input io.Reader, output io.Writer) error {
	var here local
	for requests := json.NewDecoder(input); requests.More(); {
		var r request
		if err := requests.Decode(&r); err != nil {
			return err
		}
		answer, err := here.time(r)
		if err != nil {
			return err
		}
		if err := json.NewEncoder(output).Encode(answer); err != nil {
			return err
		}
	}
	return nil
}
