// Package docker is how a host of the lab runs a Docker engine, and what it asks of it.
package docker

import "encoding/json"

// Where the engine keeps its things on a host.
const (
	Socket     = "/run/docker.sock"
	ConfigFile = "/etc/docker/daemon.json"
	// dataRoot is not on the host's disk: a fault of the disk must not break the lab's own engine.
	dataRoot = "/run/docker-data"
	// NetworkState must be removed before a start. Or else the engine puts the address that its bridge
	// last had back on it, over the implementation's.
	NetworkState = dataRoot + "/network"
)

const runtimeName = "runc-without-cgroups"

type runtime struct {
	Path string   `json:"path"`
	Args []string `json:"runtimeArgs"`
}

type config struct {
	DataRoot       string             `json:"data-root"`
	StorageDriver  string             `json:"storage-driver"`
	LogLevel       string             `json:"log-level"`
	LogDriver      string             `json:"log-driver"`
	Group          string             `json:"group"`
	IPTables       bool               `json:"iptables"`
	IP6Tables      bool               `json:"ip6tables"`
	IPForward      bool               `json:"ip-forward"`
	IPMasq         bool               `json:"ip-masq"`
	Rootless       bool               `json:"rootless"`
	DefaultRuntime string             `json:"default-runtime"`
	Runtimes       map[string]runtime `json:"runtimes"`
}

// Config is the content of ConfigFile. The engine leaves forwarding and the firewall to the implementation.
//
// A cgroup is the one thing that a sandbox could leave behind, so the hosts see the cgroups read-only.
// In their rootless modes, which root may use too, dockerd asks for none and runc does without.
func Config() []byte {
	encoded, _ := json.MarshalIndent(config{ // it holds nothing that cannot be encoded
		DataRoot: dataRoot, StorageDriver: "vfs", LogLevel: "warn", LogDriver: "none", Group: "root",
		Rootless: true, DefaultRuntime: runtimeName,
		Runtimes: map[string]runtime{runtimeName: {Path: "runc", Args: []string{"--rootless=true"}}},
	}, "", "  ")
	return append(encoded, '\n')
}
