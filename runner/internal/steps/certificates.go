package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/reports/history"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Services",
		allHosts[RotateCertificates]("rotate-certificates", "replaces the [certificate authority](upgrades.md#certificates) and every certificate, in three stages"),
		allHosts[RestartTLSServer]("restart-tls-server", "restarts the service that takes those certificates, host by host, so that each agent must show its own again"),
	)
	define("Checks",
		allHosts[Rotated]("rotated", "the TLS server shows its new certificate and takes only the agents' new ones, and each agent is connected to it"),
	)
}

var certificates = []fixtures.Need{"certificates"}

// RotateCertificates replaces the certificate authority and every host's certificate, as the manifest says.
type RotateCertificates struct{}

func (RotateCertificates) about() About {
	return About{Text: "rotate the certificates", Bound: "control", Reach: model.OfControl, Needs: certificates}
}

func (RotateCertificates) run(l *Lab, _ []*topology.Host) error {
	if err := findTLSClients(l); err != nil {
		return err
	}
	for i, stage := range []fixtures.Stage{fixtures.Trust, fixtures.Issue, fixtures.Retire} {
		if i > 0 { // programs that look for new files have this long to find the last stage's
			time.Sleep(l.Impl.Settle())
		}
		restart, err := l.Driver.Rotate(context.Background(), stage)
		if l.Record.Acted(); err != nil {
			return err
		}
		l.Record.Saw("the stage %s is done", stage)
		if err := inTurn(restart, func(service string) error { return restartInTurn(l, service) }); err != nil {
			return err
		}
	}
	return nil
}

// findTLSClients notes the hosts that are connected to the TLS server, and sees that it takes their
// certificates. Otherwise a later refusal would prove nothing.
func findTLSClients(l *Lab) error {
	service, port := l.Impl.TLSServer()
	connected, err := tlsConnections(l)
	if err != nil {
		return err
	}
	for _, h := range connected {
		l.tlsClients.set(h, true)
	}
	if len(connected) == 0 {
		return fmt.Errorf("no host is connected to port %d of another, which the manifest gives for %s", port, service)
	}
	return blame.Harness(eachTLSPair(l, func(server, client *topology.Host) error {
		met, err := l.Driver.Handshake(server, client, false)
		if err != nil || !met.Accepted {
			return fmt.Errorf("%s on %s does not take the lab's certificate of %s: %w", service, server.ID, client.ID, cmp.Or(err, errors.New("it is refused")))
		}
		return nil
	}))
}

// tlsConnections finds the host that has opened each working connection to the TLS server of another.
func tlsConnections(l *Lab) (map[uint32]*topology.Host, error) {
	_, port := l.Impl.TLSServer()
	all, err := l.Driver.Lab.Connections()
	found := map[uint32]*topology.Host{}
	for _, c := range all {
		if c.Works && c.Managed != nil && c.To == fmt.Sprint("port ", port) {
			found[c.ID] = c.Host
		}
	}
	return found, err
}

func tlsClients(l *Lab) []*topology.Host {
	return slices.DeleteFunc(l.Driver.Lab.Hosts(), func(h *topology.Host) bool { return !h.Running() || !l.tlsClients.get(h) })
}

func eachTLSPair(l *Lab, do func(server, client *topology.Host) error) error {
	service, _ := l.Impl.TLSServer()
	servers, clients := hostsRunning(l, service), tlsClients(l)
	if len(servers) == 0 {
		return blame.Violation(history.OwnCheck, "%s runs on no host", service)
	}
	return blame.AtOnce(len(servers)*len(clients), func(i int) error { return do(servers[i%len(servers)], clients[i/len(servers)]) })
}

func hostsRunning(l *Lab, service string) []*topology.Host {
	return slices.DeleteFunc(l.Driver.Lab.Hosts(), func(h *topology.Host) bool {
		return !slices.ContainsFunc(h.Services(), func(s *topology.Service) bool { return s.Config().Name == service && s.Wanted() })
	})
}

// restartInTurn restarts a service on one host after another. It excuses nothing.
func restartInTurn(l *Lab, service string) error {
	return inTurn(hostsRunning(l, service), func(h *topology.Host) error {
		return Restart{On: selector.Hosts(h.ID), Service: selector.Role(service)}.on(l, h)
	})
}

// RestartTLSServer restarts the service that takes the agents' certificates, host by host. A TLS session
// outlives its certificates, so only this shows whether an agent has taken up its new ones.
type RestartTLSServer struct{}

func (RestartTLSServer) about() About {
	return About{Text: "restart the TLS server", Bound: "control", Reach: model.OfControl, Needs: certificates}
}

func (RestartTLSServer) run(l *Lab, _ []*topology.Host) error {
	service, _ := l.Impl.TLSServer()
	return restartInTurn(l, service)
}

// Rotated checks that the TLS server has given up its old certificate, refuses each agent's old one and accepts
// its new one, and that each agent that was connected before RotateCertificates is so again.
type Rotated struct {
	Within time.Duration `yaml:"within,omitempty"`
}

func (Rotated) about() About { return About{Text: "check rotated", Check: true, Needs: certificates} }

func (s Rotated) run(l *Lab, _ []*topology.Host) error {
	if len(tlsClients(l)) == 0 {
		return errors.New("no certificate has been rotated")
	}
	return l.Watch.Own("only the new certificates are in use", s.Within, func(time.Duration) error {
		before, err := tlsConnections(l)
		if err != nil {
			return err
		}
		if err := eachTLSPair(l, func(server, client *topology.Host) error { return takesOnlyNew(l, server, client) }); err != nil {
			return err
		}
		after, err := tlsConnections(l)
		if err != nil {
			return err
		}
		// An agent that is refused has a connection too, but none that lasts as long as those handshakes have.
		away := tlsClients(l)
		for id, h := range after {
			away = slices.DeleteFunc(away, func(client *topology.Host) bool { return client == h && before[id] == h })
		}
		if service, _ := l.Impl.TLSServer(); len(away) > 0 {
			return blame.Violation(history.OwnCheck, "no connection to %s lasts from %s", service, enumerate(ids(away)))
		}
		return nil
	})
}

func takesOnlyNew(l *Lab, server, client *topology.Host) error {
	service, _ := l.Impl.TLSServer()
	old, oldErr := l.Driver.Handshake(server, client, true)
	current, err := l.Driver.Handshake(server, client, false)
	switch err = cmp.Or(oldErr, err); {
	case err != nil:
		return blame.Violation(history.OwnCheck, "%s on %s does not answer %s: %v", service, server.ID, client.ID, err)
	case old.Accepted:
		return blame.Violation(history.OwnCheck, "%s on %s still accepts the old certificate of %s", service, server.ID, client.ID)
	case !current.Accepted:
		return blame.Violation(history.OwnCheck, "%s on %s refuses the new certificate of %s", service, server.ID, client.ID)
	case current.Stale:
		return blame.Violation(history.OwnCheck, "%s on %s still shows its old certificate", service, server.ID)
	}
	return nil
}
