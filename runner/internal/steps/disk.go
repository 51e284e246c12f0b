package steps

import (
	"fmt"
	"time"

	"github.com/reconverge/reconverge/fixtures"
	"github.com/reconverge/reconverge/runner/internal/selector"
	"github.com/reconverge/reconverge/topology"
)

func init() {
	define("The host and its files",
		eachHost[DeleteFile]("delete-file", "deletes the files or folders that match an absolute pattern"),
		eachHost[TruncateFile]("truncate-file", "cuts them to `size` bytes (0); a negative size is how many go"),
		eachHost[FillDisk]("fill-disk", "leaves no room in `/etc`, `/var` and `/opt`; lasting"),
	)
	explores(diskMoves)
}

// DeleteFile deletes files or folders of a host. If there are none, that is an error.
type DeleteFile struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Path is absolute, and may hold * and ?.
	Path string `yaml:"path,required,shorthand"`
}

func (s DeleteFile) about() About { return fault(s.On, "disk", "delete "+s.Path+" on {on}") }

func (s DeleteFile) validate() error { return validPattern("path", s.Path) }

func (s DeleteFile) on(l *Lab, h *topology.Host) error {
	deleted, err := h.Disk.DeleteFiles(s.Path)
	if err != nil {
		return err
	}
	if len(deleted) == 0 {
		return fmt.Errorf("%s has no %s", h.ID, s.Path)
	}
	l.Record.Acted()
	l.Record.Saw("gone from %s: %s", h.ID, enumerate(deleted))
	return nil
}

// TruncateFile cuts files of a host short, as a crash can. If none gets shorter, that is an error.
type TruncateFile struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// Path is absolute, and may hold * and ?.
	Path string `yaml:"path,required,shorthand"`
	// Size is how many bytes stay, by default none. A negative size is how many go from the end.
	Size int `yaml:"size,omitempty"`
}

func (s TruncateFile) about() About { return fault(s.On, "disk", "truncate "+s.Path+" on {on}") }

func (s TruncateFile) validate() error { return validPattern("path", s.Path) }

func (s TruncateFile) on(l *Lab, h *topology.Host) error {
	shorter, err := h.Disk.TruncateFiles(s.Path, int64(s.Size))
	if err != nil {
		return err
	}
	if len(shorter) == 0 {
		return fmt.Errorf("%s has no file %s that is long enough to be cut", h.ID, s.Path)
	}
	l.Record.Acted()
	l.Record.Saw("cut short on %s: %s", h.ID, enumerate(shorter))
	return nil
}

// FillDisk leaves no room on a host's disk, which holds /etc, /var and /opt, until Heal.
type FillDisk struct {
	On selector.Hosts `yaml:"on,omitempty"`
	// For is how long it stays full.
	For time.Duration `yaml:"for,omitempty"`
}

func (s FillDisk) about() About {
	return fault(s.On, "disk", "fill the disk of {on}"+lasting(s.For)).active(s.For)
}

func (s FillDisk) on(l *Lab, h *topology.Host) error {
	var free func() error
	return l.inject(faultOf(s, h), func() (err error) {
		if free, err = h.Disk.Fill(); err == nil {
			l.Record.Acted()
			l.Record.Saw("a write on %s found no space left", h.ID)
		}
		return err
	}, func() error {
		defer l.Record.Acted()
		l.Record.Saw("the disk of %s has room again", h.ID)
		return free()
	})
}

func diskMoves(*fixtures.Implementation) []*Move {
	return []*Move{
		{Name: "fill-disk", Aims: oneNode, Needs: Machine, Spends: partDisk, Traits: Lasting | Gentle,
			Steps: one(func(on selector.Hosts) FillDisk { return FillDisk{On: on} })},
	}
}
