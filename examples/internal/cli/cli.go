// Package cli reads the example programs' command lines, in which flags may
// come before, among or after the arguments, and writes their files.
package cli

import "flag"

// Parse sets the flags, and returns the arguments in order.
func Parse(flags *flag.FlagSet, args []string) (rest []string, err error) {
	for { // flags.Parse stops at the first argument
		if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
			return rest, err
		}
		rest, args = append(rest, flags.Arg(0)), flags.Args()[1:]
	}
}
