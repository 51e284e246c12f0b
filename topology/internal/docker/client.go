package docker

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
)

// Client talks to one host's engine.
type Client struct{ api *client.Client }

// NewClient takes a function that connects to the host's Socket. It reads nothing from the
// environment, so it never reaches the user's engine.
func NewClient(dial func() (net.Conn, error)) (*Client, error) {
	api, err := client.NewClientWithOpts(
		client.WithHost("unix://"+Socket), client.WithAPIVersionNegotiation(),
		client.WithDialContext(func(context.Context, string, string) (net.Conn, error) { return dial() }),
	)
	return &Client{api}, err
}

// Prepare waits until an engine that listens answers, and gives it the workloads' image.
func (c *Client) Prepare(ctx context.Context) error {
	if _, err := c.api.ImageInspect(ctx, imageName); !errdefs.IsNotFound(err) {
		return err
	}
	archive, err := imageArchive()
	if err != nil {
		return err
	}
	progress, err := c.api.ImageImport(ctx, image.ImportSource{Source: archive, SourceName: "-"}, imageName, image.ImportOptions{})
	if err != nil {
		return err
	}
	defer progress.Close()
	said, err := io.ReadAll(progress)
	if _, missing := c.api.ImageInspect(ctx, imageName); err == nil && missing != nil {
		return errors.New("the import of the workloads' image failed: " + string(said))
	}
	return err
}

// Run starts a container, on the engine's bridge or with no network, and returns its process.
func (c *Client) Run(ctx context.Context, name string, onBridge bool) (pid int, err error) {
	config := &container.Config{Image: imageName, Cmd: []string{imageProgram}, StopSignal: "SIGKILL", NetworkDisabled: !onBridge}
	host := &container.HostConfig{
		AutoRemove: true, CapDrop: []string{"ALL"}, IpcMode: container.IPCModeNone, CgroupnsMode: container.CgroupnsModePrivate,
		// Compiling the default filter takes longer than the rest of the start, and the program is ours.
		SecurityOpt: []string{"seccomp=unconfined"},
	}
	if !onBridge {
		host.NetworkMode = "none"
	}
	if _, err := c.api.ContainerCreate(ctx, config, host, nil, nil, name); err != nil {
		return 0, err
	}
	if err := c.api.ContainerStart(ctx, name, container.StartOptions{}); err != nil {
		return 0, err
	}
	state, err := c.api.ContainerInspect(ctx, name)
	if err != nil {
		return 0, err
	}
	if !state.State.Running {
		return 0, errors.New("it ended at once")
	}
	return state.State.Pid, nil
}

// Remove ends a container, and returns when the engine has released its address.
func (c *Client) Remove(ctx context.Context, name string) error {
	removed, failed := c.api.ContainerWait(ctx, name, container.WaitConditionRemoved)
	// A conflict means that it has ended already.
	err := c.api.ContainerKill(ctx, name, "SIGKILL")
	if err == nil || errdefs.IsConflict(err) {
		select {
		case <-removed:
			return nil
		case err = <-failed:
		}
	}
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}
