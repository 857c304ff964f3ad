// Package regime answers the question: is the next step of SGD ruled by its
// gradient or by its noise, and what follows for the step and the batch?
package regime
