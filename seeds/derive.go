package seeds

import (
	"crypto/sha256"
	"encoding/binary"
)

// Derive returns the seed that a label stands for, by the chapter's rule: the
// first four bytes of the label's SHA-256, read big-endian. Naming a stream
// after its experiment leaves no room to pick a lucky seed. In Python it is
//
//	int.from_bytes(hashlib.sha256(label.encode()).digest()[:4], "big")
//
// Any string is a label, the empty one too. Seeds are below 2³², so among 10,000
// labels there is a 1% chance that two share one. For many streams, derive one
// seed and use [Sequence.Spawn].
func Derive(label string) uint64 {
	digest := sha256.Sum256([]byte(label))
	return uint64(binary.BigEndian.Uint32(digest[:]))
}
