package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/roomlog/roomlog/engine"
)

type acceptRestoreCommand struct {
	Storage storageFlags `embed:""`
}

func (acceptRestoreCommand) Help() string {
	return `A server refuses a database that is older than its object store. If you restored it on purpose, stop every node and run this with the server's storage flags. What was written after the backup is lost, and the epoch changes so that clients drop their positions.`
}

func (c *acceptRestoreCommand) Run(ctx context.Context, console *console) (err error) {
	if err := c.Storage.checkExists(); err != nil {
		return err
	}
	storage, err := c.Storage.open(ctx, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, storage.close()) }()
	epoch, err := engine.AcceptRestore(ctx, storage.config)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(console.out, "Accepted. The new epoch is %s, and the nodes can be started.\n", epoch)
	return err
}
