package logrow

import (
	"encoding/binary"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields in TensorBoard's messages, and of their constants.
const (
	eventStep, eventSummary, eventSession = 2, 5, 7
	sessionStatus, sessionStart           = 1, 1
	summaryValue                          = 1
	valueTag, valueSimple, valueTensor    = 1, 2, 8

	tensorType, tensorContent, tensorFloats, tensorDoubles = 1, 4, 5, 6
	floatType, doubleType                                  = 1, 2
)

// A message steps through the fields of a protocol buffer.
type message struct {
	rest    []byte
	broken  bool
	number  protowire.Number
	integer uint64 // if the field is a varint
	data    []byte // otherwise
}

func (m *message) next() bool {
	if len(m.rest) == 0 {
		return false
	}
	number, kind, n := protowire.ConsumeTag(m.rest)
	if n >= 0 {
		m.number, m.integer, m.data, m.rest = number, 0, nil, m.rest[n:]
		switch kind {
		case protowire.VarintType:
			m.integer, n = protowire.ConsumeVarint(m.rest)
		case protowire.BytesType:
			m.data, n = protowire.ConsumeBytes(m.rest)
		default:
			n = protowire.ConsumeFieldValue(number, kind, m.rest)
			m.data = m.rest[:max(0, n)]
		}
	}
	if m.broken = n < 0; m.broken {
		return false
	}
	m.rest = m.rest[n:]
	return true
}

// scalars gathers the scalars of one step into a row.
type scalars struct {
	*reader
	stepName  *Name
	step      int64
	texts     []byte // of the row's cells
	starts    int
	summaries [][]byte
}

func (s *scalars) parseEvent(data []byte, record int) error {
	var (
		step    int64
		started bool
		event   = message{rest: data}
	)
	for s.summaries = s.summaries[:0]; event.next(); {
		switch event.number {
		case eventStep:
			step = int64(event.integer)
		case eventSummary:
			s.summaries = append(s.summaries, event.data)
		case eventSession:
			for session := (message{rest: event.data}); session.next(); {
				started = started || session.number == sessionStatus && session.integer == sessionStart
			}
		}
	}
	if event.broken {
		return errEvent
	}
	if started {
		return s.start(step, record)
	}
	for _, data := range s.summaries {
		summary := message{rest: data}
		for summary.next() {
			if summary.number != summaryValue {
				continue
			}
			if err := s.parseValue(summary.data, step, record); err != nil {
				return err
			}
		}
		if summary.broken {
			return errEvent
		}
	}
	return nil
}

// start marks a restart. A file's first can only concern the files before it.
func (s *scalars) start(step int64, record int) error {
	if s.starts++; s.starts == 1 && (s.rows > 0 || len(s.row.Cells) > 0) {
		return nil
	}
	if err := s.flush(); err != nil {
		return err
	}
	s.beginRow(step, record)
	s.row.Restart = true
	return s.flush()
}

func (s *scalars) parseValue(data []byte, step int64, record int) error {
	var tag, scalar []byte
	value := message{rest: data}
	for value.next() {
		switch value.number {
		case valueTag:
			tag = value.data
		case valueSimple:
			scalar = value.data
		case valueTensor:
			scalar = scalarOf(value.data)
		}
	}
	if value.broken {
		return errEvent
	}
	if len(scalar) != 4 && len(scalar) != 8 {
		return nil
	}
	name := s.names.find(tag)
	if name.Role == Other || name.Role == Step && !name.Given { // the event's own step is the surer
		return nil
	}
	if len(s.row.Cells) == 0 || step != s.step || name.lastRow == s.rows+1 {
		if err := s.flush(); err != nil {
			return err
		}
		s.beginRow(step, record)
	}
	name.lastRow = s.rows + 1
	from := len(s.texts)
	if len(scalar) == 4 { // the shortest decimal, so that a rate of 0.003 stays one
		s.texts = strconv.AppendFloat(s.texts, float64(math.Float32frombits(binary.LittleEndian.Uint32(scalar))), 'e', -1, 32)
	} else {
		s.texts = strconv.AppendFloat(s.texts, math.Float64frombits(binary.LittleEndian.Uint64(scalar)), 'e', -1, 64)
	}
	s.row.add(name, s.texts[from:])
	return nil
}

// scalarOf returns the bytes of a tensor that holds one float or double, or nil.
func scalarOf(data []byte) (scalar []byte) {
	size, values := 0, 0
	for tensor := (message{rest: data}); tensor.next(); {
		switch n := tensor.number; {
		case n == tensorType && (tensor.integer == floatType || tensor.integer == doubleType):
			size = 4 * int(tensor.integer)
		case n == tensorContent || n == tensorFloats || n == tensorDoubles:
			scalar, values = tensor.data, values+1
		}
	}
	if values != 1 || len(scalar) != size {
		return nil
	}
	return scalar
}

func (s *scalars) beginRow(step int64, record int) {
	s.row.begin("record", record)
	s.step, s.texts = step, strconv.AppendInt(s.texts[:0], step, 10)
	s.row.add(s.stepName, s.texts)
}

func (s *scalars) flush() error {
	if len(s.row.Cells) == 0 {
		return nil
	}
	err := s.emit()
	s.row.Cells = s.row.Cells[:0]
	return err
}
