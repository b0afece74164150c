package rooms

type inboxFollower struct{}

func (*inboxFollower) release() {}

func (s *Session) subscribeInbox(c *Command) {
	s.answer(c.Ref, nil, errorf(CodeBadRequest, "the inbox can't be followed"))
}

func (s *Session) unsubscribeInbox(c *Command) { s.answer(c.Ref, emptyResult, nil) }
