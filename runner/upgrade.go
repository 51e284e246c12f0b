package runner

import (
	"context"

	"github.com/onsi/gomega/types"

	"github.com/reconverge/reconverge/runner/internal/steps"
)

// The steps of planned maintenance.
type (
	// Rolling carries out steps on one host after another, and judges each before the next.
	Rolling = steps.Rolling
	// Upgrade restarts a host's services and its OVS into the build of --upgrade-to, or back out of it.
	Upgrade = steps.Upgrade
	// RotateCertificates replaces the certificate authority and every host's certificate.
	RotateCertificates = steps.RotateCertificates
	// RestartTLSServer restarts the service that takes the agents' certificates, host by host.
	RestartTLSServer = steps.RestartTLSServer
)

// UseNewCertificates succeeds if, since RotateCertificates, the TLS server shows its new
// certificate and takes only the agents' new ones, and each agent is connected to it.
func UseNewCertificates(ctx context.Context, with ...Option) types.GomegaMatcher {
	return &check{ctx: ctx, step: steps.Rotated{Within: gather(with).within}}
}
