package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/engine"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/session"
)

func init() { register(shellCommand) }

func shellCommand([]pool.Scenario) *cobra.Command {
	var flags labFlags
	var spec string
	cmd := &cobra.Command{
		Use:   "shell [COMMAND...]",
		Short: "Open a shell in a live lab, or run one command there",
		Example: `  reconverge shell --impl l2pop
  reconverge shell --impl l2pop on node-2 ovs-ofctl dump-flows br-tun`,
		RunE: func(cmd *cobra.Command, command []string) error {
			if err := flags.validate(); err != nil {
				return err
			}
			impl, err := fixtures.Load(spec)
			if err != nil {
				return err
			}
			if obstacle := missingPrograms(impl); obstacle != nil {
				return exit{exitError, fmt.Errorf("%s; cure: %s", obstacle.Problem, obstacle.Cure)}
			}
			if err := flags.chooseDatapath(cmd, []*fixtures.Implementation{impl}); err != nil {
				return err
			}
			ctx := cmd.Context()
			setup := engine.Setup{Impl: impl, Conditions: pool.Conditions(plan.Size{}, flags.size, flags.seed), Settings: flags.settings}
			if len(command) == 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "Building a lab of %d nodes.\n", setup.Conditions.Nodes)
			}
			lab := session.Start(ctx, setup, session.Observer{Transcribe: true})
			defer lab.Destroy()
			// A lab that does not work is the one that people most need to look into.
			baseline := lab.Last()
			if baseline.Verdict != reports.Pass {
				run := reports.Run{Scenario: "shell", Impl: spec, Verdict: reports.Error, Reason: baseline.Reason, Details: baseline.Details}
				fmt.Fprintln(cmd.ErrOrStderr(), strings.Join(run.Lines(), "\n"))
			}
			lab.Finish(ctx, "")
			status, err := openShell(ctx, lab, engine.Shell{Command: command})
			if err != nil || baseline.Verdict != reports.Pass {
				status = exitError
			}
			return exit{status, err}
		},
	}
	cmd.Flags().SetInterspersed(false) // the command's flags are its own
	flags.registerLab(cmd.Flags())
	cmd.Flags().StringVar(&spec, "impl", references[0], "`IMPL` is a built-in name or a manifest's path, then ,option=value")
	return cmd
}

func openShell(ctx context.Context, lab *session.Session, request engine.Shell) (status int, err error) {
	unlent := lendTerminal(func(files [3]*os.File) { status, err = lab.Shell(ctx, request, files) })
	if err = errors.Join(unlent, err); err != nil && ctx.Err() == nil {
		err = fmt.Errorf("no shell: %w", err)
	}
	return status, err
}

// pause opens a shell in the lab of a run that went wrong, where the diagnosis points.
func (b *batch) pause(ctx context.Context, run reports.Run, lab *session.Session) {
	var request engine.Shell
	if len(run.Diagnosis) > 0 {
		request.Home = run.Diagnosis[0].Host
	}
	b.progress.print("Paused, with the verdict stored and the probes stopped. Leave the shell to go on.")
	if _, err := openShell(ctx, lab, request); err != nil {
		b.progress.print(err.Error())
	}
}
