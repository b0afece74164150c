package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"

	"github.com/roomlog/roomlog/server/cli/internal/client"
)

type tailCommand struct {
	Room     string `arg:"" help:"The room's name."`
	After    *int64 `placeholder:"OFFSET" help:"Start after this offset; 0 is the beginning (default: only new messages)."`
	NoFollow bool   `help:"Exit once the stored messages are printed. Starts at the beginning unless --after is given."`
	JSON     bool   `help:"Print every event whole, as one line of JSON."`

	Connect connectFlags `embed:""`
}

func (tailCommand) Help() string {
	return `It prints the text of each message, and resumes by itself if the connection drops.

Examples:

	roomlog tail general
	roomlog tail general --after 0 --json
	roomlog tail general --no-follow > general.txt`
}

func (c *tailCommand) Run(ctx context.Context, console *console) error {
	options := client.TailOptions{After: c.After, Follow: !c.NoFollow}
	if c.NoFollow && c.After == nil {
		options.After = new(int64(0))
	}
	out, terminal := bufio.NewWriterSize(console.out, 64<<10), isTerminal(console.out)
	err := c.Connect.withClient(console, func(server *client.Client) error {
		return server.Tail(ctx, c.Room, options, func(events []client.Event) error {
			for _, event := range events {
				line, ok := c.line(event)
				if !ok {
					continue
				}
				if terminal {
					line = escapeControls(line)
				}
				_, _ = out.WriteString(line + "\n") // Flush reports the error.
			}
			return out.Flush()
		})
	})
	if options.Follow && errors.Is(err, context.Canceled) {
		return nil // An interrupt is how following ends.
	}
	return err
}

// line returns what to print for an event, if anything.
func (c *tailCommand) line(event client.Event) (string, bool) {
	if c.JSON {
		return string(event.JSON), true
	}
	if event.Type != "message" || event.Data == nil {
		return "", false
	}
	var (
		fields map[string]json.RawMessage
		text   *string
	)
	if json.Unmarshal(event.Data, &fields) == nil && json.Unmarshal(fields["text"], &text) == nil && text != nil {
		return *text, true
	}
	return string(event.Data), true
}
