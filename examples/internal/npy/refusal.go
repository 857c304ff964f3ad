package npy

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The remedies that several refusals share.
const (
	saveArray   = "save floats with np.save(path, gradients), examples first"
	saveLayers  = "save one array for each layer with np.savez(path, **layers)"
	saveTensors = "save tensors with np.savez(path, **{name: g.detach().float().cpu().numpy() for name, g in gradients.items()})"
	copyAgain   = "copy or save the file again"
)

// foreignFile explains a file that is neither .npy nor .npz, from its first bytes.
func foreignFile(start []byte) error {
	text := string(start)
	isBinary := func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' }
	switch {
	case text == "":
		return errors.New("the file is empty; " + saveArray)
	case strings.HasPrefix(magic, text), strings.HasPrefix(zipMember, text):
		return damaged(io.ErrUnexpectedEOF)
	case len(text) > 9 && text[4:10] == "\x00\x00\x00\x00{\"":
		return errors.New("a safetensors file; " + saveTensors)
	case len(text) > 1 && text[0] == 0x80 && text[1] >= 2 && text[1] <= 5:
		return errors.New("a pickle, as pickle.dump and older versions of torch.save write; " + saveTensors)
	case strings.HasPrefix(text, "\x1f\x8b"):
		return errors.New("compressed with gzip; unpack it, or compress with np.savez_compressed")
	case strings.HasPrefix(text, "\x89HDF"):
		return errors.New("an HDF5 file; " + saveLayers)
	case strings.HasPrefix(text, "version https://git-lfs"):
		return errors.New("a Git LFS pointer; fetch the file itself with git lfs pull")
	case !slices.ContainsFunc(start, isBinary), strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		return errors.New(`text, such as CSV; convert it with np.save("gradients.npy", np.loadtxt(path, delimiter=","))`)
	}
	return errors.New("not a .npy or .npz file (ndarray.tofile writes no header); " + saveArray)
}

// foreignType explains a dtype other than the three floats.
func foreignType(dtype string) error {
	what, remedy := "values of an unsupported type", "save them as float16, float32 or float64, with np.save(path, a.astype(np.float64))"
	kind := strings.TrimLeft(dtype, "<>|=")
	switch kind[:min(1, len(kind))] {
	case "i", "u":
		what, remedy = "integers", "save only gradients, as floats: a.astype(np.float32), times their scale if they are quantised"
	case "b":
		what, remedy = "Booleans", "save only gradients, as floats"
	case "c":
		what, remedy = "complex numbers", "save both parts as floats, with np.stack([a.real, a.imag], axis=-1)"
	case "O":
		what, remedy = "pickled objects, as np.save makes of a dict or a ragged list", saveLayers
	case "V":
		what, remedy = "raw bytes, as np.save makes of bfloat16", "convert first, with a.astype(np.float32) or tensor.float()"
	case "S", "U":
		what, remedy = "strings", "save only gradients, as floats"
	}
	return fmt.Errorf("holds %s (dtype %.20q); %s", what, dtype, remedy)
}

// damaged explains a failure to read, and passes nil through.
func damaged(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("cut short: it ends before its header or values do; " + copyAgain)
	}
	return fmt.Errorf("damaged (%w); %s", err, copyAgain)
}
