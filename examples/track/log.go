package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

const (
	maxLineBytes = 64 << 10
	maxBatch     = 1e15 // so that counts of examples are exact in float64
)

// An entry is one step of the log.
type entry struct {
	step, workers                      int
	rowSize                            float64
	overflowed                         bool
	meanSquaredNorm, squaredNormOfMean float64
}

// readLog calls use with each entry as soon as its line is complete.
func readLog(log io.Reader, use func(entry) error) error {
	lines := bufio.NewReaderSize(log, maxLineBytes+len("\r\n"))
	var cut error // no fault unless more follows
	for number, last := 1, false; !last; number++ {
		line, err := lines.ReadSlice('\n')
		line = bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r"))
		if len(line) > maxLineBytes {
			return fmt.Errorf("line %d is longer than %d KiB; a log has one JSON object a line", number, maxLineBytes>>10)
		}
		if last = err == io.EOF; err != nil && !last {
			return err
		}
		e, err := parseLine(bytes.TrimPrefix(line, []byte("\ufeff")))
		switch {
		case errors.Is(err, errBlank):
			continue
		case cut != nil:
			return cut
		case errors.Is(err, errCut):
			cut = fmt.Errorf("line %d: %w", number, err)
			continue
		case err == nil:
			err = use(e)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
	}
	return nil
}

var (
	errBlank = errors.New("it is blank")
	errCut   = errors.New("it ends within its JSON object, which must be whole and on one line")
)

func parseLine(line []byte) (entry, error) {
	var keys struct {
		Step              json.RawMessage `json:"step"`
		Workers           json.RawMessage `json:"workers"`
		RowSize           json.RawMessage `json:"row_size"`
		MeanSquaredNorm   json.RawMessage `json:"mean_squared_norm"`
		SquaredNormOfMean json.RawMessage `json:"squared_norm_of_mean"`
	}
	line = bytes.TrimSpace(line)
	decoder := json.NewDecoder(bytes.NewReader(line))
	switch err := decoder.Decode(&keys); {
	case len(line) == 0:
		return entry{}, errBlank
	case line[0] == '{' && err == io.ErrUnexpectedEOF:
		return entry{}, errCut
	case err != nil && !utf8.Valid(line):
		return entry{}, errors.New("it is not UTF-8 text; is the log compressed, or UTF-16?")
	case line[0] != '{':
		return entry{}, fmt.Errorf("%.40q is not a JSON object", line)
	case err != nil:
		return entry{}, fmt.Errorf("it is not strict JSON, which has null for NaN and Infinity: %w", err)
	case decoder.InputOffset() < int64(len(line)):
		return entry{}, fmt.Errorf("%.40q follows its JSON object", line[decoder.InputOffset():])
	}

	e := entry{overflowed: isNull(keys.MeanSquaredNorm) || isNull(keys.SquaredNormOfMean)}
	if err := cmp.Or(
		parseNumber(&e.step, "step", keys.Step, 0),
		parseNumber(&e.workers, "workers", keys.Workers, 2),
		parseNumber(&e.rowSize, "row_size", keys.RowSize, 1),
		parseNorm(&e.meanSquaredNorm, "mean_squared_norm", keys.MeanSquaredNorm),
		parseNorm(&e.squaredNormOfMean, "squared_norm_of_mean", keys.SquaredNormOfMean),
	); err != nil {
		return entry{}, err
	}
	if e.batch() > maxBatch {
		return entry{}, fmt.Errorf("workers × row_size is %g, must be at most %g", e.batch(), maxBatch)
	}
	return e, nil
}

func (e entry) batch() float64 { return float64(e.workers) * e.rowSize }

func isNull(value json.RawMessage) bool { return string(value) == "null" }

func parseNorm(dst *float64, key string, value json.RawMessage) error {
	if isNull(value) {
		return nil
	}
	return parseNumber(dst, key, value, 0)
}

func parseNumber[T int | float64](dst *T, key string, value json.RawMessage, least T) error {
	if value == nil {
		return fmt.Errorf("the key %q is missing", key)
	}
	if isNull(value) || json.Unmarshal(value, dst) != nil || *dst < least {
		return fmt.Errorf("%s is %#.40q, must be a plain %T of at least %v", key, string(value), least, least)
	}
	return nil
}
