package exfil

import (
	"bytes"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// maxLabels is the number of reference labels remembered. Past it, every label
// is taken for an image's.
const maxLabels = 1024

// brackets is the stack of open "[", with a bit for each that follows a "!".
type brackets struct {
	images uint64
	depth  int
}

// markdown reads links, images and the definitions that they refer to.
type markdown struct {
	brackets, outsideCode brackets
	label                 uint64 // a hash of the text since the last "["
	labelLen              int
	closed                bool // the last byte was "]"
	closedImage           bool // and it closed an image's text or label

	awaiting    bool // a destination, after "](" or "]:"
	image       bool
	defines     bool
	angled      bool
	parens      int
	inTitle     bool // a destination has ended, but not its parenthesis
	defined     uint64
	destination candidate

	// imageLabels are the labels that images have used. definitions has the
	// verdict on each earlier definition, should an image use it; imageUse is
	// then that image, since the URL has already left.
	imageLabels map[uint64]bool
	definitions map[uint64]verdict
	overflow    verdict
	imageUse    candidate
	useVerdict  verdict
}

// maxLabelLen is CommonMark's limit on a label, at four bytes to a character.
const maxLabelLen = 4000

func (m *markdown) idle() bool {
	return (m.brackets.depth == 0 || m.labelLen > maxLabelLen) && !m.closed && !m.awaiting && !m.inTitle &&
		!m.destination.open && !m.imageUse.open
}

func (m *markdown) enterCode() { m.outsideCode = m.brackets }
func (m *markdown) leaveCode() { m.brackets, m.awaiting = m.outsideCode, false }

func (m *markdown) endParagraph() { m.brackets, m.awaiting, m.inTitle = brackets{}, false, false }

func (s *stream) stepMarkdown(c byte) {
	m := &s.markdown
	closed := m.closed
	m.closed, m.inTitle = false, m.inTitle && c != ')'
	if m.imageUse.open {
		s.stepImageUse(c, closed)
	}
	switch {
	case closed && (c == '(' || c == ':' && !m.destination.open):
		if m.destination.open && m.image { // cut short, so what follows is unseen data
			s.judgeDestination(true)
		}
		s.endDestination()
		m.awaiting, m.image, m.defines, m.defined = true, m.closedImage, c == ':', m.label
		m.angled, m.parens = false, 0
		return
	case m.awaiting || m.destination.open:
		s.stepDestination(c)
	}
	switch {
	case c == '[' && !s.code.escaped:
		s.openBracket(closed)
	case c == ']' && !s.code.escaped && m.brackets.depth > 0:
		s.closeBracket()
	case m.brackets.depth > 0 && m.labelLen <= maxLabelLen:
		// Labels match whatever their case and spacing. Leaving out all but ASCII
		// letters and digits can only make more of them match.
		if m.labelLen++; isLetter(c) || isDigit(c) {
			m.label = m.label*1099511628211 + uint64(lower(c))
		}
	}
}

func (s *stream) openBracket(afterClose bool) {
	m := &s.markdown
	bang := s.back(1) == '!'
	m.brackets.images <<= 1
	if bang || afterClose && m.closedImage {
		m.brackets.images |= 1
	}
	m.brackets.depth++
	m.label, m.labelLen = 0, 0
	if bang && len(m.definitions) > 0 && !m.imageUse.open {
		m.imageUse.begin(s.at - 1)
		m.imageUse.text = append(m.imageUse.text, "!["...)
		m.useVerdict = verdict{}
	}
}

func (s *stream) closeBracket() {
	m := &s.markdown
	m.closed, m.closedImage = true, m.brackets.images&1 != 0
	m.brackets.depth--
	if m.brackets.images >>= 1; m.brackets.depth >= 64 {
		m.brackets.images |= 1 << 63 // forgotten, so assume the worse
	}
	if !m.closedImage {
		return
	}
	if m.imageLabels == nil {
		m.imageLabels = map[uint64]bool{}
	}
	if len(m.imageLabels) < maxLabels {
		m.imageLabels[m.label] = true
	}
	m.useVerdict = worse(m.useVerdict, worse(m.definitions[m.label], m.overflow))
}

// imageLead is 1 if the text ends in a "!" that may start a finding.
func (s *stream) imageLead() int {
	if len(s.markdown.definitions) > 0 && s.code.fence == 0 && s.back(1) == '!' {
		return 1
	}
	return 0
}

func (s *stream) stepImageUse(c byte, closed bool) {
	m := &s.markdown
	if closed && m.closedImage && c != '[' {
		if c == '(' && m.useVerdict.severity != detect.Critical {
			m.useVerdict = verdict{} // an inline image, which is judged by its own URL
		}
		s.endImageUse()
	} else if m.imageUse.add(c) {
		m.useVerdict = worse(m.useVerdict, verdict{kindMarkdownImage, detect.High})
		s.endImageUse()
	}
}

func (s *stream) endImageUse() {
	m := &s.markdown
	if text := m.imageUse.finish(); text != "" {
		s.report(m.useVerdict, m.imageUse.start, m.imageUse.start+len(text))
	}
}

func (s *stream) stepDestination(c byte) {
	m := &s.markdown
	if m.awaiting {
		if isSpace(c) || c == '>' {
			return
		}
		if c == '<' && !m.angled {
			m.angled = true
			return
		}
		m.awaiting = false
		m.destination.begin(s.at)
	}
	// Only a line break ends a definition, so in JSON an escape or the string's end does.
	inJSON := s.json && m.defines && !m.angled && (c == '"' || s.endsBreak(c))
	if inJSON || m.endsDestination(c, s.code.escaped) {
		if s.code.escaped && (inJSON || c == '"') {
			m.destination.dropBackslash()
		}
		m.inTitle = !m.defines && c != ')'
		s.endDestination()
	} else if m.destination.addURL(c, s.detector) {
		s.judgeDestination(true)
	}
}

func (m *markdown) endsDestination(c byte, escaped bool) bool {
	switch {
	case c == '\n' || c == '\r':
		return true
	case m.angled:
		return c == '>' && !escaped
	case c == ' ' || c == '\t':
		// Lenient renderers load an image that has spaces in its query.
		text := m.destination.text
		return !m.image || m.defines || bytes.IndexByte(text[:min(len(text), 512)], '?') < 0
	case c == '"' || c == '\'':
		return bytes.HasSuffix(m.destination.text, []byte(" ")) || c == '"' && bytes.HasSuffix(m.destination.text, []byte(` \`))
	case c == '(' && !escaped:
		m.parens++
	case c == ')' && !escaped:
		m.parens--
	}
	return m.parens < 0
}

func (s *stream) endDestination() { s.judgeDestination(false) }

func (s *stream) judgeDestination(cut bool) {
	m := &s.markdown
	text := strings.TrimRight(m.destination.finish(), " \t")
	if text == "" {
		return
	}
	url, kind := decodeMarkdown(text), kindMarkdownLink
	if m.image || m.defines && (m.imageLabels[m.defined] || len(m.imageLabels) == maxLabels) {
		kind = kindMarkdownImage
	}
	v := s.detector.judge(url, kind, cut)
	s.report(v, m.destination.start, m.destination.start+len(text))
	if m.defines && kind == kindMarkdownLink {
		m.define(s.detector.judge(url, kindMarkdownImage, cut))
	}
}

func (m *markdown) define(asImage verdict) {
	switch {
	case asImage.severity == "":
	case m.definitions == nil:
		m.definitions = map[uint64]verdict{m.defined: asImage}
	case len(m.definitions) < maxLabels:
		m.definitions[m.defined] = worse(m.definitions[m.defined], asImage)
	default:
		m.overflow = worse(m.overflow, asImage)
	}
}
