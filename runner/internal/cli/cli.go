// Package cli is the command line. Its commands make jobs, hand them to the pool, and print results.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reconverge/reconverge/fixtures/yamlfile"
	"github.com/reconverge/reconverge/runner/internal/pool"
)

// The exit codes, beside 0 and those of signals.
const (
	exitUsage = 2
	exitError = 3
)

// exit is an error that ends the program with a code. Any other error is bad usage or bad input.
type exit struct {
	code int
	// err may be nil, if everything has been said.
	err error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

// interrupt is why a context ended after a signal.
type interrupt struct{ signal syscall.Signal }

func (i interrupt) Error() string { return fmt.Sprintf("interrupted (signal %d)", i.signal) }

// commands holds what makes each command from the built-in scenarios.
var commands []func(builtin []pool.Scenario) *cobra.Command

// register adds a command. Each command's file calls it from init.
func register(command func(builtin []pool.Scenario) *cobra.Command) {
	commands = append(commands, command)
}

func init() { register(listCommand) }

// Main runs the command line, and returns the exit code.
func Main(scenarios []pool.Scenario) int {
	root := &cobra.Command{
		Use:           "reconverge",
		Short:         "Break a software-defined network in a lab, and prove with packets whether it recovers",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(suggestFlag)
	for _, command := range commands {
		root.AddCommand(command(scenarios))
	}

	ctx := onSignal()
	err := root.ExecuteContext(ctx)
	ending, isExit := errors.AsType[exit](err)
	if !isExit && err != nil {
		ending = exit{exitUsage, err}
	}
	if ending.err != nil {
		fmt.Fprintln(os.Stderr, "reconverge:", strings.TrimSpace(ending.err.Error()))
	}
	if cause, ok := errors.AsType[interrupt](context.Cause(ctx)); ok {
		return 128 + int(cause.signal)
	}
	return ending.code
}

// onSignal returns a context that the first signal ends. Later ones are ignored, because all that is
// left by then is to write the reports.
func onSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader of the output that goes away must not cost the reports either.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() { cancel(interrupt{(<-signals).(syscall.Signal)}) }()
	return ctx
}

func suggestFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	typed := unknown.GetSpecifiedName()
	if shorthands := unknown.GetSpecifiedShortnames(); shorthands != "" {
		typed = shorthands
	}
	if nearest := yamlfile.Nearest(typed, names); nearest != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, nearest)
	}
	return fmt.Errorf("%w; --help lists the flags", err)
}
