package topology

import (
	"fmt"

	"github.com/reconverge/reconverge/topology/internal/sandbox"
)

// BackUp keeps a copy of the disk of a host that is off, in place of any earlier one.
func (d *Disk) BackUp() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.replace(&d.backup, d.tmpfs)
}

// Restore gives a host that is off the disk that BackUp has kept.
func (d *Disk) Restore() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.backup == nil {
		return fmt.Errorf("the disk of %s has not been backed up", d.host.ID)
	}
	return d.replace(&d.tmpfs, d.backup)
}

// replace puts a copy of one disk in the place of another, which may be nil.
func (d *Disk) replace(old **sandbox.Disk, with *sandbox.Disk) error {
	switch {
	case d.host.Running():
		return fmt.Errorf("%s is on, so its disk is in use; switch it off first", d.host.ID)
	case d.filled:
		return fmt.Errorf("the disk of %s is full; heal that first", d.host.ID)
	}
	copied, err := with.Copy()
	if err != nil {
		return fmt.Errorf("copy the disk of %s: %w", d.host.ID, err)
	}
	if *old != nil {
		err = (*old).Discard()
	}
	*old = &copied
	return err
}
