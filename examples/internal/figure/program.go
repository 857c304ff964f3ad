package figure

import (
	"bufio"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/gradregime/gradregime/examples/internal/cli"
)

// A Program prints to w, and saves its figures to out. It need not check its
// writes: [Main] reports the first that fails.
type Program func(w io.Writer, out Output, args []string) error

// NoArguments returns a Program that refuses any argument.
func NoArguments(run func(w io.Writer, out Output) error) Program {
	return func(w io.Writer, out Output, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("unexpected argument %q; -h shows the usage", args[0])
		}
		return run(w, out)
	}
}

// Main runs a program whose one flag is -out DIR, before or among its
// arguments. An error is one line on standard error, with exit status 1.
func Main(name, usage string, p Program) {
	if err := p.run(os.Stdout, usage, os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		os.Exit(1)
	}
}

func (p Program) run(stdout io.Writer, usage string, args []string) error {
	out, args, err := parse(args)
	if errors.Is(err, flag.ErrHelp) {
		_, err = io.WriteString(stdout, usage)
		return err
	}
	if err != nil {
		return fmt.Errorf("%w; -h shows the usage", err)
	}
	w := bufio.NewWriter(stdout)
	err = p(w, out, args)
	return cmp.Or(err, w.Flush())
}

func parse(args []string) (out Output, rest []string, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Func("out", "", func(dir string) error {
		if out = Output(dir); dir == "" {
			return errors.New("the directory name is empty")
		}
		return nil
	})
	rest, err = cli.Parse(flags, args)
	return out, rest, err
}
