package steps

import (
	"context"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/blame"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("The store",
		allHosts[CompactStore]("compact-store", "drops the store's past revisions"),
		anyHost[Operate]("operate", "runs any operation about the node"),
	)
	explores(storeMoves)
}

// CompactStore drops the store's past revisions, so that a watcher that is behind cannot catch up from them.
type CompactStore struct{}

func (CompactStore) about() About {
	return About{Text: "compact the store", Bound: "control", Reach: model.OfControl, Needs: []fixtures.Need{operation(fixtures.CompactStore)}}
}

func (CompactStore) run(l *Lab, _ []*topology.Host) error {
	err := tamper(l, fixtures.CompactStore, fixtures.Arguments{})
	if err == nil {
		l.Record.Saw("%s succeeded", fixtures.CompactStore)
	}
	return err
}

// Operate runs any of the manifest's operations about a node. The operation is the proof that it
// landed: if it fails or is refused, that is an error.
type Operate struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Name is its key under operations in the manifest.
	Name string `yaml:"name,required,shorthand"`
	// Subnet is what it gets as RC_SUBNET.
	Subnet string `yaml:"subnet,omitempty"`
}

func (s Operate) about() About {
	return fault(s.On, "control", "run the operation "+s.Name+" about {on}", operation(s.Name))
}

func (s Operate) validate() error { return validPrefix("subnet", s.Subnet) }

func (s Operate) on(l *Lab, h *topology.Host) error {
	err := tamper(l, s.Name, fixtures.Arguments{Node: h, Subnet: s.Subnet})
	if err == nil {
		l.Record.Saw("%s succeeded for %s", s.Name, h.ID)
	}
	return err
}

// tamper runs an operation that is a fault, and so no duty of the implementation.
func tamper(l *Lab, operation string, args fixtures.Arguments) error {
	if err := l.Driver.Operate(context.Background(), operation, args); err != nil {
		return blame.Harness(err)
	}
	l.Record.Acted()
	return nil
}

func storeMoves(*fixtures.Implementation) []*Move {
	return []*Move{
		{Name: "compact-store", Needs: partControl | partCalm, Traits: Gentle, Steps: always(CompactStore{})},
	}
}
