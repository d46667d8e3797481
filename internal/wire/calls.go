package wire

// CallTools ties the results of a conversation to the tools of their calls. Some hosts
// give parallel calls one ID, or none: a result then answers the oldest of them that
// is unanswered.
type CallTools struct {
	// byID holds the latest index in groups of each ID.
	byID    map[string]int
	groups  []callGroup
	message int
}

// callGroup is the calls of one message that share an ID.
type callGroup struct {
	first             string
	later             []string
	message, answered int
}

// NewCallTools reserves room for that many calls.
func NewCallTools(calls int) CallTools {
	return CallTools{byID: make(map[string]int, calls), groups: make([]callGroup, 0, calls)}
}

// NextMessage begins a message of the model's.
func (c *CallTools) NextMessage() { c.message++ }

// Call notes the next call.
func (c *CallTools) Call(id, tool string) {
	if i, known := c.byID[id]; known && c.groups[i].message == c.message && c.groups[i].answered == 0 {
		c.groups[i].later = append(c.groups[i].later, tool)
		return
	}
	c.byID[id] = len(c.groups)
	c.groups = append(c.groups, callGroup{first: tool, message: c.message})
}

// Answer returns the tool of the next result, or "". Unless that is certain, a name
// that the result gives itself is the better one.
func (c *CallTools) Answer(id []byte) (tool string, certain bool) {
	i, known := c.byID[string(id)]
	if !known {
		return "", false
	}
	g := &c.groups[i]
	tool = g.first
	if n := min(g.answered, len(g.later)); n > 0 {
		tool = g.later[n-1]
	}
	g.answered++
	return tool, len(id) > 0 && len(g.later) == 0 && tool != ""
}
