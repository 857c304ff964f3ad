package tensorfile

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strings"
)

// The signatures and fixed lengths of the zip records that open and close an archive.
const (
	zipMember, zipMemberLength = "PK\x03\x04", 30
	zipEnd, zipEndLength       = "PK\x05\x06", 22
	zip64EndLength             = 56 + 20 // with its locator; large archives put both before zipEnd
)

// listArchive returns the members of an .npz file whose first bytes are start.
func listArchive(file *io.SectionReader, start []byte) ([]*member, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // names are never used as paths
		return nil, errors.New("the archive is cut short, damaged or followed by other data; copy it again, or save it with one call of np.savez")
	}
	if len(archive.File) == 0 {
		return nil, errors.New("the archive holds no arrays; " + saveLayers)
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return path.Base(f.Name) == "data.pkl" }) {
		return nil, errors.New("written by torch.save, which pickles; " + saveTensors)
	}
	members, seen := make([]*member, len(archive.File)), map[string]bool{}
	for i, f := range archive.File {
		name, isArray := strings.CutSuffix(f.Name, ".npy")
		switch {
		case !isArray || name == "":
			return nil, fmt.Errorf("the archive holds %.80q, which is not a named .npy array; %s", f.Name, saveLayers)
		case seen[name]:
			return nil, fmt.Errorf("two layers are named %.80q; give each its own name in one call of np.savez", name)
		}
		seen[name] = true
		members[i] = npyMember(name, int64(f.UncompressedSize64), f.Open)
		members[i].compressed = f.Method != zip.Store
		if err := checkEntry(f, file.Size()); err != nil {
			return nil, members[i].blame(err)
		}
	}
	if !fillsFile(archive, file, start) {
		return nil, errors.New("holds data outside its archive, as when two saves go into one open file; " + saveLayers)
	}
	return members, nil
}

// Deflate spends at least 2 bits on a run, which is at most 258 bytes long.
const maxInflation = 258 * 8 / 2

// checkEntry compares what the archive's directory claims with the file's size.
func checkEntry(f *zip.File, fileSize int64) error {
	const encrypted = 1
	if f.Flags&encrypted != 0 || f.Method != zip.Store && f.Method != zip.Deflate {
		return errors.New("encrypted, or compressed in a way that NumPy does not use; save it with np.savez or np.savez_compressed")
	}
	offset, err := f.DataOffset()
	if err != nil {
		return damaged(err)
	}
	if offset > fileSize || f.CompressedSize64 > uint64(fileSize-offset) || f.UncompressedSize64 > math.MaxInt64 ||
		f.Method == zip.Store && f.UncompressedSize64 != f.CompressedSize64 || f.UncompressedSize64/maxInflation > f.CompressedSize64 {
		return damaged(errors.New("the archive claims more than it holds"))
	}
	return nil
}

// fillsFile reports whether the archive runs from the file's first byte to its
// last. Zip readers skip whatever surrounds one, which here would drop layers
// without a word.
func fillsFile(archive *zip.Reader, file *io.SectionReader, start []byte) bool {
	end, endOffset := make([]byte, zipEndLength), file.Size()-zipEndLength-int64(len(archive.Comment))
	if _, err := file.ReadAt(end, endOffset); err != nil || string(end[:len(zipEnd)]) != zipEnd || len(start) < zipMemberLength {
		return false
	}
	// The directory must lead up to its end record. Past 4 GiB its offset is kept elsewhere.
	directoryLength, directoryOffset := binary.LittleEndian.Uint32(end[12:]), binary.LittleEndian.Uint32(end[16:])
	gap := endOffset - int64(directoryOffset) - int64(directoryLength)
	if directoryOffset != math.MaxUint32 && gap != 0 && gap != zip64EndLength {
		return false
	}
	nameLength, extraLength := binary.LittleEndian.Uint16(start[26:]), binary.LittleEndian.Uint16(start[28:])
	return slices.ContainsFunc(archive.File, func(f *zip.File) bool {
		offset, err := f.DataOffset()
		return err == nil && offset == zipMemberLength+int64(nameLength)+int64(extraLength)
	})
}
