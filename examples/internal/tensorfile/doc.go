// Package tensorfile reads the arrays in .npy, .npz and .safetensors files,
// and says of any other file what it is and how to save it properly.
//
//	file, err := tensorfile.Open("gradients.npz")
//	…
//	defer file.Close()
//	layers, err := file.Read(file.Names(), tensorfile.Options{Limit: 4 << 30, ByRow: true})
//
// It takes bfloat16, float16, float32 and float64, and integers on request.
// NumPy's files may be in either byte order, in C or Fortran order, with header
// versions 1 to 3. The contents of a file, not its extension, decide its format.
//
// # Files that cannot be trusted
//
// Nothing is allocated for the values until every header has been checked
// against the size of the file, and their sum against the caller's limit. A
// compressed array may claim no more than its bytes could inflate to, and room
// is made for it only when a sixteenth has come out. So its values are inflated
// once, and a false claim costs memory in proportion to what is really there.
//
// Values are decoded straight into place, so reading takes little more memory
// than they do; 16-bit floats are widened to float32, and so double. Pickles
// are never interpreted. Errors are one line, and quote any text that they take
// from the file.
package tensorfile
