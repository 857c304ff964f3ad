package tensorfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The remedies that several refusals share.
const (
	saveArray       = "save floats with np.save(path, gradients), examples first"
	saveLayers      = "save one array for each layer with np.savez(path, **layers)"
	saveTensors     = "save tensors with np.savez(path, **{name: g.detach().float().cpu().numpy() for name, g in gradients.items()})"
	saveSafetensors = "save tensors with safetensors.torch.save_file(gradients, path)"
	copyAgain       = "copy or save the file again"
)

// foreignFile explains a file that is in none of the formats, from its first bytes.
func foreignFile(start []byte) error {
	text := string(start)
	isBinary := func(b byte) bool { return b < ' ' && b != '\t' && b != '\n' && b != '\r' }
	switch {
	case text == "":
		return errors.New("the file is empty; " + saveArray)
	case strings.HasPrefix(magic, text), strings.HasPrefix(zipMember, text):
		return damaged(io.ErrUnexpectedEOF)
	case len(text) > 1 && text[0] == 0x80 && text[1] >= 2 && text[1] <= 5:
		return errors.New("a pickle, as pickle.dump and older versions of torch.save write; " + saveTensors)
	case strings.HasPrefix(text, "\x1f\x8b"):
		return errors.New("compressed with gzip; unpack it, or compress with np.savez_compressed")
	case strings.HasPrefix(text, "\x89HDF"):
		return errors.New("an HDF5 file; " + saveLayers)
	case strings.HasPrefix(text, "version https://git-lfs"):
		return errors.New("a Git LFS pointer; fetch the file itself with git lfs pull")
	case !slices.ContainsFunc(start, isBinary), strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		return errors.New(`text, such as CSV; convert it with np.save(path + ".npy", np.loadtxt(path, delimiter=","))`)
	}
	return errors.New("not a .npy, .npz or .safetensors file (ndarray.tofile writes no header); " + saveArray)
}

// widenBFloat16 is Python for the values of an array a that np.save took as
// bfloat16. It loads as raw bytes, on which astype fails.
const widenBFloat16 = "(a.view(np.uint16).astype(np.uint32) << 16).view(np.float32)"

// foreignType explains a dtype of NumPy's that cannot be read. Its code is what follows the byte order.
func foreignType(descr, code string) error {
	what, remedy := "values of an unsupported type", "save them as float16, float32 or float64, with np.save(path, a.astype(np.float64))"
	switch kind := code[:min(1, len(code))]; {
	case code == "V2":
		what, remedy = "raw bytes, as np.save makes of bfloat16", "if they are that, take a = np.load(path) and save "+widenBFloat16+", or write bfloat16 with safetensors"
	case kind == "V":
		what, remedy = "raw bytes, as np.save makes of types that NumPy lacks", "convert the original array with astype(np.float32) before saving it"
	case kind == "c":
		what, remedy = "complex numbers", "save both parts as floats, with np.stack([a.real, a.imag], axis=-1)"
	case kind == "O":
		what, remedy = "pickled objects, as np.save makes of a dict or a ragged list", saveLayers
	case kind == "S", kind == "U":
		what, remedy = "strings", "save only gradients, as floats"
	}
	return wrongType(what, descr, remedy)
}

// notFloats explains a dtype that is read only on request.
func notFloats(t dtype) error {
	if t.kind == boolean {
		return wrongType("Booleans", t.spelling, "save only gradients, as floats")
	}
	return wrongType("integers", t.spelling, "save only gradients, as floats: a.astype(np.float32), times their scale if they are quantised")
}

func wrongType(what, spelling, remedy string) error {
	return UnfitError{fmt.Errorf("holds %s (dtype %.20q); %s", what, spelling, remedy)}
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
