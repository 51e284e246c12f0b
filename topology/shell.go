package topology

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
	"github.com/reconverge/reconverge/topology/internal/shell"
)

// Place is a host, or a workload on it, that a shell can enter.
type Place struct {
	// About follows Name in the list of places.
	Name, About string
	Host        *Host
	Workload    *Workload
	Env         []string
}

// OfferShell lets the sandbox's caller run command, or a shell if it is empty, with JoinShell. That
// starts on the host called home or, if it is switched off, on another. A lab makes one offer, and
// must not change afterwards.
func (l *Lab) OfferShell(places []Place, home string, command []string) error {
	places = slices.DeleteFunc(slices.Clone(places), func(p Place) bool { return !p.Host.Running() })
	if len(places) == 0 {
		return errors.New("no host of the lab is running")
	}
	start := places[max(0, slices.IndexFunc(places, func(p Place) bool { return p.Name == home }))]
	guide := shell.Guide{Home: start.Name, Path: searchPath, Env: defaultEnv}
	for _, p := range places {
		place := shell.Place{Name: p.Name, About: p.About, Env: p.Env, Workload: p.Workload != nil}
		for _, kind := range sandbox.HostKinds {
			place.Namespaces = append(place.Namespaces, p.Host.namespaces.Load().Proc()+"/ns/"+kind)
		}
		if place.Workload {
			place.Namespaces[0] = fmt.Sprintf("/proc/1/fd/%d", p.Workload.Network())
		}
		guide.Places = append(guide.Places, place)
	}
	return shell.Offer(guide, command)
}

// JoinShell runs the shell that a sandbox has offered on the given standard files, and returns its
// exit status. A terminal becomes the shell's own, so it must be a new one.
func JoinShell(s *Sandbox, files [3]*os.File, env []string) (int, error) {
	return shell.Join(s, files, env)
}

// ShellLog creates the file in which the user of an offered shell looks for the lab's logs.
func ShellLog(s *Sandbox) (*os.File, error) { return shell.OpenLog(s) }
