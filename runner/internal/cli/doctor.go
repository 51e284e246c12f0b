package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports"
	"github.com/reconverge/reconverge/runner/internal/plan"
	"github.com/reconverge/reconverge/runner/internal/pool"
	"github.com/reconverge/reconverge/runner/internal/session"
	"github.com/reconverge/reconverge/runner/internal/steps"
	"github.com/reconverge/reconverge/topology"
)

func init() { register(doctorCommand) }

func doctorCommand([]pool.Scenario) *cobra.Command {
	var specs []string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine lacks, and the command that installs it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			impls, err := loadAll(specs)
			if err != nil {
				return err
			}
			healthy := true
			report := func(what string, obstacle *topology.Obstacle) {
				if obstacle == nil {
					fmt.Fprintf(cmd.OutOrStdout(), "ok       %s\n", what)
					return
				}
				healthy = false
				fmt.Fprintf(cmd.OutOrStdout(), "MISSING  %s: %s\n         cure: %s\n", what, obstacle.Problem, obstacle.Cure)
			}
			// optional never makes the machine unhealthy.
			optional := func(what string, obstacle *topology.Obstacle) {
				if obstacle == nil {
					report(what, nil)
					return
				}
				fmt.Fprintf(cmd.OutOrStdout(), "optional %s: %s\n         cure: %s\n", what, obstacle.Problem, obstacle.Cure)
			}
			noKernel := topology.TryKernelDatapath()
			for _, need := range topology.Prerequisites() {
				if need.What == "/dev/net/tun" && noKernel == nil {
					optional(need.What+", for --datapath userspace", need.Obstacle)
				} else {
					report(need.What, need.Obstacle)
				}
			}
			optional("--datapath kernel", noKernel)
			for _, impl := range impls {
				report("the programs of "+impl.String(), missingPrograms(impl))
			}
			if len(specs) == 0 {
				impls = impls[:1] // one reference shows what the machine can do
			}
			if healthy {
				for _, impl := range impls {
					report("a lab of two nodes that carries packets on "+impl.String(), tryLab(cmd.Context(), impl))
				}
			}
			if !healthy {
				return exit{code: exitError}
			}
			return nil
		},
	}
	cmd.Flags().StringArrayVar(&specs, "impl", nil, "the `IMPL` to check for; may be repeated (default: both references)")
	return cmd
}

func missingPrograms(impl *fixtures.Implementation) *topology.Obstacle {
	var files, packages []string
	for _, missing := range impl.Missing() {
		files = append(files, missing.File)
		if missing.Package != "" && !slices.Contains(packages, missing.Package) {
			packages = append(packages, missing.Package)
		}
	}
	if len(files) == 0 {
		return nil
	}
	install := impl.Installer() + " " + strings.Join(packages, " ")
	if root := impl.Options()["root"]; root != "" {
		install = "chroot " + quote(root) + " " + install
	}
	if os.Geteuid() != 0 {
		install = "sudo " + install
	}
	if image := impl.Options()["image"]; image != "" {
		install = "add to the image " + quote(image) + ": " + strings.Join(packages, " ")
	}
	if len(packages) == 0 {
		install = "install them; the manifest names no package"
	}
	return &topology.Obstacle{Problem: "not found: " + strings.Join(files, ", "), Cure: install}
}

// tryLab finds what no list of prerequisites can, such as a kernel that lacks a feature.
func tryLab(ctx context.Context, impl *fixtures.Implementation) *topology.Obstacle {
	job := pool.Job{Impl: impl, Conditions: pool.Conditions(plan.Size{Nodes: 2, Workloads: 1}, plan.Size{}, 1)}
	job.Scenario.Steps = []steps.Step{steps.Converge{}}
	job.Settings.Datapath, _ = pool.ChooseDatapath(ctx, job.Settings.Runtime, []*fixtures.Implementation{impl}, nil)
	run, _ := job.Run(ctx, session.Observer{})
	if run.Verdict == reports.Pass {
		return nil
	}
	cure := "use a kernel with veth, bridge, tun and nftables; in a container, run it with --privileged"
	if !slices.Contains(references, impl.String()) {
		cure = `run "reconverge doctor" alone to check the machine, and "reconverge shell --impl ` + quote(impl.String()) + `" to look into the lab`
	}
	if os.Geteuid() != 0 {
		cure = "run reconverge with sudo, or " + cure
	}
	return &topology.Obstacle{Problem: printable(run.Reason), Cure: cure}
}
