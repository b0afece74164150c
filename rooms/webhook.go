package rooms

import (
	"context"
	"errors"

	"github.com/roomlog/roomlog/rooms/internal/webhook"
)

// Webhook says where to post every room's stored events. The zero value posts
// none. Give every node of a deployment the same.
type Webhook struct {
	// URL is an http or https URL. Only its host is ever logged.
	URL string
	// Secret signs the requests as Standard Webhooks specifies. It is "whsec_"
	// followed by 24 to 64 bytes in base64.
	Secret string
}

// Validate reports what is wrong with the URL or the secret, and repeats neither.
func (w Webhook) Validate() error {
	switch {
	case w == Webhook{}:
		return nil
	case w.URL == "":
		return errors.New("a webhook secret is set, but no webhook URL")
	default:
		return webhook.Check(w.URL, w.Secret)
	}
}

// newWebhooks returns nil if webhooks are off.
func (s *Service) newWebhooks(ctx context.Context, w Webhook) (*webhook.Sender, error) {
	if err := w.Validate(); err != nil || w.URL == "" {
		return nil, err
	}
	return webhook.New(ctx, webhook.Config{
		Engine: s.engine, SpaceName: spaceName, IsRoom: isRoom, AppendEvent: appendEvent,
		URL: w.URL, Secret: w.Secret, Logger: s.logger,
	})
}
