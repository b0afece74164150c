package cli

import (
	"context"

	"github.com/roomlog/roomlog/server/cli/internal/client"
)

type sendCommand struct {
	Room string  `arg:"" help:"The room's name."`
	Text *string `arg:"" optional:"" help:"The message. Without it, or with -, each line of standard input is one."`
	JSON bool    `help:"Store each message as the JSON value that it is, not as {\"text\": …}."`

	Connect connectFlags `embed:""`
}

func (sendCommand) Help() string {
	return `It exits once every message is durable. Each is stored once and in order, even if the server restarts meanwhile.

Examples:

	roomlog send general 'Hello, world'
	roomlog send general --json '{"text": "Hi", "mood": "good"}'
	tail -f app.log | roomlog send logs`
}

func (c *sendCommand) Run(ctx context.Context, console *console) error {
	format := client.Text
	if c.JSON {
		format = client.JSON
	}
	return c.Connect.withClient(console, func(server *client.Client) error {
		if c.Text != nil && *c.Text != "-" {
			return server.Send(ctx, c.Room, *c.Text, format)
		}
		if isTerminal(console.in) {
			console.say("type one message a line, and Ctrl-D to finish")
		}
		return server.SendLines(ctx, c.Room, console.in, format)
	})
}
