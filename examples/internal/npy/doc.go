// Package npy reads the floating-point arrays that numpy.save, numpy.savez and
// numpy.savez_compressed write, and says of any other file what it is and how
// to save it properly.
//
//	layers, err := npy.ReadRows("gradients.npz", 4<<30)
//
// It takes float16, float32 and float64, in either byte order, in C or Fortran
// order, with header versions 1 to 3. The contents of a file, not its
// extension, decide whether it is one array or an archive.
//
// # Files that cannot be trusted
//
// Nothing is allocated for the values until every header has been checked
// against the bytes that the file really holds, and their sum against the
// caller's limit. That costs a compressed archive a second pass, since only
// inflating it shows what it holds. Values are then decoded straight into
// place, so reading takes little more memory than they do; float16 is widened
// to float32, and so doubles. Pickles are never interpreted. Errors are one
// line, and quote any text that they take from the file.
//
// # Why not npyio
//
// The established Go reader, codeberg.org/sbinet/npyio, at v0.14.0 converts
// float16 subnormals wrongly, panics on cut headers, and allocates whatever a
// header claims. Gradients saved as float16 are often subnormal.
package npy
