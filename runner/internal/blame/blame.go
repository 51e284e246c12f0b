// Package blame tells whose fault an error is. The implementation's programs answer for themselves; all
// else is the harness's.
package blame

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/topology"
)

type harness struct{ error }

func (h harness) Unwrap() error { return h.error }

// Harness marks an error as never the implementation's failure, whatever it wraps.
func Harness(err error) error {
	if err == nil {
		return nil
	}
	return harness{err}
}

type violation struct {
	invariant history.Invariant
	error
}

// Violation is an error by which a step says that it saw an invariant broken.
func Violation(invariant history.Invariant, format string, args ...any) error {
	return violation{invariant, fmt.Errorf(format, args...)}
}

type unused struct{ error }

// Unused is an error by which a step says that the implementation does not use what it aims at.
func Unused(format string, args ...any) error { return unused{fmt.Errorf(format, args...)} }

// Problem is an error as the history keeps it, or nil.
func Problem(err error) *history.Problem {
	if err == nil {
		return nil
	}
	p := &history.Problem{Text: err.Error()}
	if failure, ok := errors.AsType[*topology.ProgramError](err); ok {
		p.Log, p.TimedOut = failure.Log, failure.TimedOut
		if _, ours := errors.AsType[harness](err); !ours && !failure.Lab {
			p.Invariant = history.Converge
		}
	}
	if seen, ok := errors.AsType[violation](err); ok {
		p.Invariant = seen.invariant
	}
	_, p.Unused = errors.AsType[unused](err)
	return p
}

// AtOnce calls do with each number below count at the same time. Of several errors, one that is not
// the implementation's comes first: it may have caused the others.
func AtOnce(count int, do func(int) error) error {
	errs := make([]error, count)
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() { errs[i] = do(i) })
	}
	all.Wait()
	if at := slices.IndexFunc(errs, func(err error) bool { return err != nil && Problem(err).Invariant == "" }); at >= 0 {
		return errs[at]
	}
	return cmp.Or(errs...)
}
