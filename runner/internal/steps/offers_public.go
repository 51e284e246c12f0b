package steps

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/model"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("Offers",
		allHosts[GiveAddress]("give-address", "gives a workload one more public address"),
		allHosts[MoveAddress]("move-address", "moves a public address to another workload"),
		allHosts[TakeAddress]("take-address", "takes it away. From then on it must lead nowhere"),
	)
	explores(publicMoves)
}

// GiveAddress gives a workload one more public address.
type GiveAddress struct {
	// Name is what later steps call the address.
	Name string    `yaml:"name,required"`
	To   Workloads `yaml:"to,required"`
}

func (s GiveAddress) about() About {
	return offering("public-addresses", "give the public address %s to %s", s.Name, s.To)
}

func (s GiveAddress) validate() error { return validOfferName(s.Name) }

func (s GiveAddress) run(l *Lab, _ []*topology.Host) error {
	holder, err := s.To.one(l)
	if err != nil {
		return err
	}
	return l.want(func(w *model.Wanted) error {
		at := slices.IndexFunc(w.Public, func(p model.PublicAddress) bool { return p.Name == s.Name })
		if at < 0 {
			at, w.Public = len(w.Public), append(w.Public, model.PublicAddress{Name: s.Name, Address: topology.PublicAddress(len(w.Public) + 1)})
		} else if !w.Public[at].Released {
			return fmt.Errorf("%s has that address; use move-address", w.Public[at].Holder)
		}
		w.Public[at].Holder, w.Public[at].Released = holder.Name, false
		l.Record.Saw("%s leads to %s", w.Public[at].Address, holder.Name)
		return nil
	})
}

func given(w *model.Wanted, name string) (*model.PublicAddress, error) {
	at := slices.IndexFunc(w.Public, func(p model.PublicAddress) bool { return p.Name == cmp.Or(name, Standing) && !p.Released })
	if at < 0 {
		return nil, fmt.Errorf("no workload has the public address %s", cmp.Or(name, Standing))
	}
	return &w.Public[at], nil
}

// MoveAddress moves a public address to another workload. Its old holder must get nothing more.
type MoveAddress struct {
	// Name is by default "first", which the lab gave to the target's newest workload.
	Name string    `yaml:"name,omitempty"`
	To   Workloads `yaml:"to,required,shorthand"`
}

func (s MoveAddress) about() About {
	return offering("public-addresses", "move the public address %s to %s", cmp.Or(s.Name, Standing), s.To)
}

func (s MoveAddress) run(l *Lab, _ []*topology.Host) error {
	holder, err := s.To.one(l)
	if err != nil {
		return err
	}
	return l.want(func(w *model.Wanted) error {
		public, err := given(w, s.Name)
		if err != nil || public.Holder == holder.Name {
			return cmp.Or(err, fmt.Errorf("%s has that address already", holder.Name))
		}
		l.Record.Saw("%s leads to %s in place of %s", public.Address, holder.Name, public.Holder)
		public.Holder = holder.Name
		return nil
	})
}

// TakeAddress takes a public address away. From then on it must lead nowhere.
type TakeAddress struct {
	// Name is by default "first".
	Name string `yaml:"name,omitempty,shorthand"`
}

func (s TakeAddress) about() About {
	return offering("public-addresses", "take the public address %s away", cmp.Or(s.Name, Standing))
}

func (s TakeAddress) run(l *Lab, _ []*topology.Host) error {
	return l.want(func(w *model.Wanted) error {
		public, err := given(w, s.Name)
		if err == nil {
			public.Released = true
		}
		return err
	})
}

func publicMoves(*fixtures.Implementation) []*Move {
	return []*Move{offerMove("give-address", func(on selector.Hosts) GiveAddress { return GiveAddress{Name: "second", To: Workloads(on)} })}
}
