package steps

import (
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("The host and its files",
		anyHost[BackUpDisk]("back-up-disk", "copies the disk of a host that is off"),
		anyHost[RestoreDisk]("restore-disk", "gives a host that is off the disk that was copied last"),
	)
}

// BackUpDisk copies the disk of a host that is off, as a snapshot of a virtual machine does.
type BackUpDisk struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s BackUpDisk) about() About { return change(s.On, "", "back up the disk of {on}") }

func (BackUpDisk) on(l *Lab, h *topology.Host) error {
	err := h.Disk.BackUp()
	if err == nil {
		l.Record.Saw("the disk of %s is copied", h.ID)
	}
	return err
}

// RestoreDisk takes a host that is off back to its last BackUpDisk.
type RestoreDisk struct {
	On selector.Hosts `yaml:"on,omitempty"`
}

func (s RestoreDisk) about() About { return fault(s.On, "node", "restore the disk of {on}") }

func (RestoreDisk) on(l *Lab, h *topology.Host) error {
	err := h.Disk.Restore()
	if err == nil {
		l.restored.set(h, true)
		l.Record.Acted()
		l.Record.Saw("%s has its earlier disk", h.ID)
	}
	return err
}
