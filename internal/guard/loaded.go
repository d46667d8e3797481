package guard

// Revisions returns the revision of each policy that is in force, by its name in records.
func (e *Engine) Revisions() map[string]string {
	revisions := map[string]string{}
	s := e.snapshot.Load()
	if s == nil {
		return revisions
	}
	selections := []*selection{&s.selection}
	if s.gateway != nil {
		for _, covering := range s.gateway.routes {
			selections = append(selections, covering)
		}
	}
	for _, selected := range selections {
		for _, p := range selected.policies {
			if p.broken == nil {
				revisions[p.name] = p.revision
			}
		}
	}
	return revisions
}
