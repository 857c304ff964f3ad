package figure

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/gradregime/gradregime/examples/internal/cli"
)

// A picture is signed with a text chunk that holds a checksum of what follows, so
// that one which a user has edited no longer passes for ours.
var signed = cli.Format{Name: "a picture that this command drew", Own: isSigned}

const pngHeader = 8 + 25 // the bytes of PNG's magic number and of its first chunk

func sign(png []byte) []byte {
	return slices.Concat(png[:pngHeader], signature(crc32.ChecksumIEEE(png[pngHeader:])), png[pngHeader:])
}

func isSigned(r io.Reader) bool {
	start, sum := make([]byte, pngHeader+len(signature(0))), crc32.NewIEEE()
	if _, err := io.ReadFull(r, start); err != nil {
		return false
	}
	_, err := io.Copy(sum, r)
	return err == nil && bytes.Equal(start[pngHeader:], signature(sum.Sum32()))
}

// signature returns a chunk: the length of its data, its type, the data and their CRC.
func signature(sum uint32) []byte {
	const kind = "tEXt"
	body := fmt.Appendf(nil, "%sSoftware\x00gradregime %08x", kind, sum)
	chunk := binary.BigEndian.AppendUint32(nil, uint32(len(body)-len(kind)))
	return binary.BigEndian.AppendUint32(append(chunk, body...), crc32.ChecksumIEEE(body))
}
