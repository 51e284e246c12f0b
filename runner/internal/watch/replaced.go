package watch

import (
	"maps"
	"strings"

	"github.com/reconverge/reconverge/topology"
)

// Replaced stops waiting for the local sockets that a service of no role has kept, since another build of it
// need not want them. Those of an agent or a controller, and all TCP connections, are still waited for.
func (c *Connections) Replaced(service *topology.Service) {
	c.mu.Lock()
	defer c.mu.Unlock()
	host, config := service.Host().ID, service.Config()
	maps.DeleteFunc(c.kept, func(l link, _ bool) bool {
		return config.Role == "" && l.host == host && l.service == config.Name && !strings.HasPrefix(l.to, "port ")
	})
}
