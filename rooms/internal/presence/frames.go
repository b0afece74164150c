package presence

import "encoding/json"

type frameHead struct {
	Type  string `json:"type"`
	Room  string `json:"room"`
	Count int    `json:"count"`
}

type listedUser struct {
	User string `json:"user"`
}

func snapshotFrame(room string, count int, users []string) []byte {
	return encode(struct {
		frameHead
		Users []listedUser `json:"users"`
	}{frameHead{"presence", room, count}, listUsers(users)})
}

func changeFrame(room string, count int, joined, left []string) []byte {
	return encode(struct {
		frameHead
		Joined []string `json:"joined"`
		Left   []string `json:"left"`
	}{frameHead{"presence", room, count}, append([]string{}, joined...), append([]string{}, left...)})
}

func listAnswer(count int, users []string) []byte {
	return encode(struct {
		Users []listedUser `json:"users"`
		Count int          `json:"count"`
	}{listUsers(users), count})
}

func listUsers(users []string) []listedUser {
	list := make([]listedUser, len(users))
	for i, user := range users {
		list[i].User = user
	}
	return list
}

// encode is for values made of strings and integers, which always have an encoding.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}
