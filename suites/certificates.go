package suites

import (
	"context"

	. "github.com/onsi/gomega"

	. "github.com/reconverge/reconverge/runner"
)

var certificates = []Scenario{{
	ID:        "control/certificates-rotated",
	Guarantee: "Agents on TLS reconnect with new certificates, the old ones are refused, and traffic does not notice.",
	Report:    "https://github.com/kubeovn/kube-ovn/pull/6877",
	Lab:       smallest,
	Run: func(ctx context.Context, lab *Lab) {
		Expect(lab.Do(ctx, RotateCertificates{})).To(Succeed())
		Expect(lab).To(UseNewCertificates(ctx))

		// A session outlives its certificates. Only a new one shows what an agent has taken up.
		Expect(lab.Do(ctx, RestartTLSServer{})).To(Succeed())
		Expect(lab).To(UseNewCertificates(ctx))
		expectResponsive(ctx, lab)
	},
}}
