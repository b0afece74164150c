package demo

import (
	"context"
	"net/url"
	"strconv"
)

// A listing is a message in the directory room, which only the backend writes and every user can follow.
// It announces a server, or with Channel set, one of that server's channels.
type listing struct {
	Server  string `json:"server"`
	Name    string `json:"name,omitempty"`
	Owner   string `json:"owner,omitempty"`
	Channel string `json:"channel,omitempty"`
	Topic   string `json:"topic,omitempty"`
}

// publish's id makes it safe to repeat.
func (l listing) publish() object {
	return object{"type": "publish", "room": directoryRoom, "id": l.Server + ":" + l.Channel, "data": l}
}

// A community is what the app calls a server: channels that share their members.
type community struct {
	id, owner string
	channels  []string
}

// directory reads every community, by id. The limits keep it to a few pages.
func (b *backend) directory(ctx context.Context) (map[string]community, error) {
	communities := map[string]community{}
	for after := int64(0); ; {
		var page struct {
			Events []struct {
				Offset int64
				Data   listing
			}
			Head int64
		}
		query := url.Values{"after": {strconv.FormatInt(after, 10)}, "limit": {"1000"}}
		if err := b.api.readRoom(ctx, directoryRoom, "events", query, &page); err != nil {
			return nil, err
		}
		for _, event := range page.Events {
			after = event.Offset
			switch known, listed := communities[event.Data.Server]; {
			case event.Data.Name != "":
				communities[event.Data.Server] = community{id: event.Data.Server, owner: event.Data.Owner}
			case listed:
				known.channels = append(known.channels, event.Data.Channel)
				communities[known.id] = known
			}
		}
		if len(page.Events) == 0 || after >= page.Head {
			return communities, nil
		}
	}
}

// find reads a community and the roles of its people, the banned included.
func (b *backend) find(ctx context.Context, id string) (community, map[string]role, error) {
	communities, err := b.directory(ctx)
	if err != nil {
		return community{}, nil, err
	}
	found, ok := communities[id]
	if !ok {
		return community{}, nil, refuse(notFound, "there is no such server")
	}
	roles, err := b.roster(ctx, id)
	return found, roles, err
}

func (b *backend) roster(ctx context.Context, id string) (map[string]role, error) {
	roles := map[string]role{}
	for query := (url.Values{}); ; {
		var page struct {
			Members []struct {
				User string
				Role role
			}
			Next string
		}
		if err := b.api.readRoom(ctx, rosterRoom(id), "members", query, &page); err != nil {
			return nil, err
		}
		for _, member := range page.Members {
			roles[member.User] = member.Role
		}
		// An owner can add any names through the API, but no more than this many can be people.
		if page.Next == "" || len(roles) > b.limits.users {
			return roles, nil
		}
		query.Set("after", page.Next)
	}
}
