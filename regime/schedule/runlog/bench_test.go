package runlog

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/gradregime/gradregime/internal/testkit"
)

// appendScalar appends an event with one scalar, as TensorBoard's writers lay it out.
func appendScalar(log []byte, step int, tag string, x float64) []byte {
	checked := func(data []byte) []byte {
		return binary.LittleEndian.AppendUint32(data, bits.RotateLeft32(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), -15)+0xa282ead8)
	}
	value := protowire.AppendFixed32(append(protowire.AppendString([]byte{0x0a}, tag), 0x15), math.Float32bits(float32(x)))
	event := protowire.AppendVarint(append(protowire.AppendFixed64([]byte{0x09}, math.Float64bits(1.7e9)), 0x10), uint64(step))
	event = protowire.AppendBytes(append(event, 0x2a), protowire.AppendBytes([]byte{0x0a}, value))
	return append(append(log, checked(binary.LittleEndian.AppendUint64(nil, uint64(len(event))))...), checked(event)...)
}

func BenchmarkLoad(b *testing.B) {
	for _, c := range []struct {
		name, start, form, end string
		steps                  int
	}{
		{"table", header, "%d,%.6g,%.5f\n", "", 1e3},
		{"table", header, "%d,%.6g,%.5f\n", "", 1e6},
		{"table", header, "%d,%.6g,%.5f\n", "", MaxSteps},
		{"quoted table", header, `"%d","%.6g","%.5f"` + "\n", "", 1e6},
		{"decimal commas", "step;lr;loss\n", "%d;%.6g;%.5f\n", "", 1e6},
		{"JSON lines", "", `{"step": %d, "lr": %v, "batch_size": 512, "loss": %v}` + "\n", "", 1e6},
		{"trainer_state", `{"log_history": [`, "\n    {\n      \"step\": %d,\n      \"learning_rate\": %v,\n      \"loss\": %v\n    },", "{}]}", 1e6},
		{"printed", "", "iteration %8d/1000000 | learning rate: %.3E | global batch size: 512 | lm loss: %.6E | grad norm: 0.5 |\n", "", 1e6},
		{"printed tersely", "", "s:%d lr:%.6f trl:%.4f norm:0.22\n", "", 1e6},
		{"events", "", "", "", 1e6},
	} {
		b.Run(fmt.Sprint(c.name, "/", c.steps), func(b *testing.B) {
			log := []byte(c.start)
			for step := 1; step <= c.steps; step++ {
				rate, loss := 0.003*(1-0.9*float64(step)/float64(c.steps)), 2+4/math.Cbrt(float64(step))
				if c.form == "" {
					log = appendScalar(appendScalar(log, step, "lr", rate), step, "loss", loss)
				} else {
					log = fmt.Appendf(log, c.form, step, rate, loss)
				}
			}
			if c.name == "decimal commas" {
				log = bytes.ReplaceAll(log, []byte("."), []byte(","))
			}
			o := Options{FS: fstest.MapFS{"log": {Data: append(log, c.end...)}}}
			b.SetBytes(int64(len(log)))
			b.ReportAllocs()
			for b.Loop() {
				testkit.Must(Load(o, "log"))
			}
		})
	}
}
