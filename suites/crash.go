package suites

import (
	"context"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

// unwritten is the point at which a file that has been created or truncated is still empty.
const unwritten = "before: file: write *"

var crash = []Scenario{{
	ID:        "crash/between-lbr0-and-tun0",
	Guarantee: "An agent that dies halfway through moving to a new lease finishes the move when it comes back.",
	Report:    openshiftSDN,
	Labels:    []string{founding},
	Run: func(ctx context.Context, lab *Lab) {
		node := lab.Target()

		for _, point := range []string{"after: address * on {bridge}", "before: address * on {gateway}"} {
			Expect(lab.Do(ctx, Stop{On: node}, EditLease{On: node})).To(Succeed())
			Expect(lab.Do(ctx, CrashAt{On: node, Point: point}, RecreateLost{On: node})).To(Succeed())
			expectAgreement(ctx, lab)
			Expect(lab).To(Converge(ctx))
		}
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "crash/amid-an-operation",
	Guarantee: "Adding or removing a workload that dies after its first change succeeds when it is repeated, and leaves nothing behind.",
	Report:    "https://github.com/Azure/azure-container-networking/pull/3254",
	Run: func(ctx context.Context, lab *Lab) {
		adding := CrashAt{On: lab.Target(), During: "add-workload", Point: "after: *", IfMade: true, ProgramsFirst: true}
		removing := adding
		removing.During = "remove-workload"

		Expect(lab.Do(ctx, adding, removing)).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "crash/amid-saving",
	Guarantee: "A program of a node that dies just before it writes a file's contents starts again on what that left, and leaks nothing.",
	Report:    "https://github.com/containernetworking/plugins/issues/498",
	Labels:    []string{smoke},
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, CrashAt{On: lab.Target(), During: "add-workload", Point: unwritten, IfMade: true})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}, {
	ID:        "crash/store-amid-saving",
	Guarantee: "A control plane that dies just before it writes a change to its disk loses nothing that it had.",
	Report:    "https://github.com/takehaya/Vinbero/pull/100",
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, CrashAt{On: Control, Service: "store|controller", During: "add-workload", Point: unwritten, IfMade: true})).To(Succeed())
		Expect(lab).To(Converge(ctx))
		expectAgreement(ctx, lab)
	},
}}
