// Package digits gives the examples a real problem that is small enough to
// solve exactly: softmax regression on 8 × 8 images of handwritten digits.
//
//	weights := make([]float64, digits.Dim)
//	g := seeds.New(0)
//	digits.SGD(weights, digits.Early, digits.Step, digits.Batch, g)
//	rows := digits.Rows(nil, weights, digits.Draw(64, g))
//
// The weights are ten runs of 65, one for each class: a weight for each pixel,
// which is scaled to [0, 1], and then the bias. A batch is a list of indices
// of examples, and may repeat them.
//
// For calibrations, a [Network] adds a hidden layer, and an [Optimizer] momentum
// and Adam.
//
// All but an Optimizer is safe for concurrent use. As in gonum, a slice of the
// wrong length or an empty batch is a mistake in the program, and panics.
//
// The data are the test part of Optical Recognition of Handwritten Digits
// (E. Alpaydin and C. Kaynak, 1998, UCI Machine Learning Repository,
// https://doi.org/10.24432/C50P49), in the form that scikit-learn distributes.
// They are licensed under CC BY 4.0.
package digits
