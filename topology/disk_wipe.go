package topology

import "fmt"

// Wipe gives a host that is off an empty disk. Its backup and the root that it was upgraded to stay.
func (d *Disk) Wipe() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case d.host.Running():
		return fmt.Errorf("%s is on, so its disk is in use; switch it off first", d.host.ID)
	case d.filled:
		return fmt.Errorf("the disk of %s is full; heal that first", d.host.ID)
	}
	old := d.tmpfs
	d.tmpfs = nil
	return old.Discard()
}
