// Package adam makes the preconditioner of estimator.Adam. It takes clipping's κ from
// its caller, who may have measured the rows already.
//
// docs/adam.md gives the rule and its symbols. These are its special cases.
//
// # Rows smaller than a batch
//
// With q < 1, one row must not stand for the whole batch, or a token seen once would
// seem to be in every batch. The mean square without the largest row is
//
//	m₂′ = (n·m₂ − m₄/m₂)/(n − 1)
//
// and q·m₂ + (1 − q)·m₂′ replaces m₂ in u and s, except in m₄/m₂.
//
// The noise in μ² would also be magnified, and would bias the signal. So what μ²
// subtracts is multiplied by the square of Student's 99.99% quantile, and u counts in
// s as at least the lesser of v̂ and the replaced m₂.
//
// # AMSGrad
//
// The root is taken of the stored maximum or of (1 − c)·min(v̂, u) + c·s, whichever is
// greater.
//
// # The contract
//
// Factor is removed first, and empty rows are skipped. Rows gᵢ of unequal size or
// weight wᵢ count as ḡ + (wᵢ/w̄)(gᵢ − ḡ), where ḡ is their weighted mean and w̄ the mean
// weight. Then r is their mean size, and the 3 in s is multiplied by the mean of the
// squared sizes over r². Population corrects μ² and q for rows drawn without
// replacement; batches count as independent draws.
package adam
