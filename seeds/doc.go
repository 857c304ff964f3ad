// Package seeds answers the question: how do I draw the very random numbers
// that a NumPy experiment drew, and give every run a stream of its own?
//
// Name the experiment, and draw:
//
//	g := seeds.New(seeds.Derive("c13-online-regime"))
//	noise := make([]float64, 16)
//	g.FillNormal(noise, 0, 0.8)
//
// These are the first sixteen values of the chapter's online run, and of
// numpy.random.default_rng(1415369439).normal(0, 0.8, 16). For several
// independent streams, spawn them:
//
//	for _, child := range seeds.NewSequence(seeds.Derive("c13-batch-scaling")).Spawn(4) {
//		go simulate(child.Generator())
//	}
//
// A [Generator] and a [Sequence] resume bit for bit from encoding/json,
// encoding/gob or their own MarshalBinary.
//
// "The chapter" is chapter 13 of Heman Shakeri, Deep Learning: Making It
// Trainable (2026).
//
// # From NumPy to Go
//
//	default_rng(seed)              New(seed)
//	SeedSequence([a, b])           NewSequence(a, b)
//	s.spawn(n)                     s.Spawn(n)
//	default_rng(s)                 s.Generator()
//	g.bit_generator.random_raw()   g.Uint64()
//	g.bit_generator.advance(n)     g.Advance(n)
//	g.random()                     g.Float64()
//	g.normal(mean, sd)             g.Normal(mean, sd)
//	g.normal(mean, sd, n)          g.FillNormal(dst, mean, sd)
//
// # What is identical
//
// Seeds, words and uniforms involve no rounding, and are NumPy's everywhere.
//
// Normals are bit for bit those of NumPy 2.5 on x86-64 Linux with glibc 2.36 as
// Debian 12 ships it, on a processor with FMA: none of 500 million differed. They
// are the same on amd64 and arm64, with assembly or without, and whether or not
// the compiler fuses multiply-adds. Two reservations apply.
//
//   - The one normal in 3,900 that lies beyond ±3.654 takes a logarithm, which
//     NumPy leaves to the C library. So NumPy itself can vary in the last bit
//     from one system to the next: without FMA, glibc changes about one normal in
//     200 million. This package has its own logarithm, and does not vary.
//   - One draw in 67 compares a height with exp(−x²/2). If the two agree to the
//     last bit or so, the verdict rests on how [math.Exp] rounds, and two streams
//     could part. By estimate that befalls fewer than one draw in 10¹⁵.
//
// A later release will not change the stream of any seed.
package seeds
