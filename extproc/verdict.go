package extproc

// watchVerdict starts to wait for judges that the request has left without, if there
// are any. Envoy sends nothing until the upstream answers, so a refusal cannot wait
// for its next message. The caller holds mu.
func (p *processor) watchVerdict() {
	if p.exchange == nil || p.watching {
		return
	}
	news := p.exchange.Pending()
	if p.watching = news != nil; !p.watching {
		return
	}
	go func() {
		for {
			select {
			case <-news:
				if !p.poll() {
					return
				}
			case <-p.ctx.Done():
				return
			}
		}
	}()
}

// poll refuses the exchange if its judges say so, which makes Envoy cancel the
// upstream call. It reports whether any of them is still out.
func (p *processor) poll() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.answered || p.ctx.Err() != nil {
		return false
	}
	if reply := p.exchange.Poll(); reply != nil {
		_ = p.answer(reply) // If Envoy is gone, there is nobody left to tell.
	}
	return p.exchange.Pending() != nil
}
