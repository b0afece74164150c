package rooms

import (
	"github.com/roomlog/roomlog/auth"
	"github.com/roomlog/roomlog/engine"
	"github.com/roomlog/roomlog/engine/sqldb"
)

type rules struct{}

func (s *Service) newRules() engine.Rules { return rules{} }

func (rules) Load(*sqldb.Batch, []*engine.Turn) {}

func (rules) Decide(t *engine.Turn) error {
	if err := require(t.Write.Intent.(*auth.Claims), t.Write.Stream, roleNone, auth.Write); err != nil {
		return err
	}
	_, err := t.Append()
	return err
}

func (rules) Save(*sqldb.Batch) {}
