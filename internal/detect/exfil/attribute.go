package exfil

import (
	"regexp"
	"strings"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// attribute is what a browser does with an attribute's value.
type attribute uint8

const (
	ignored attribute = iota
	source
	reference
	action
	sourceList
	style
	content
	handler     // script that waits for the user
	autoHandler // script that runs unasked
	document
)

func (a attribute) isURL() bool { return a == source || a == reference || a == action }

var attributes = map[string]attribute{
	"src": source, "poster": source, "background": source, "lowsrc": source, "manifest": source,
	"href": reference, "xlink:href": reference, "data": reference,
	"action": action, "formaction": action,
	"srcset": sourceList, "imagesrcset": sourceList, "ping": sourceList,
	"style": style, "content": content, "srcdoc": document,
}

var knownTags = func() map[string]string {
	tags := map[string]string{}
	for tag := range strings.FieldsSeq("a area base img image link meta pre script source style textarea") {
		tags[tag] = tag
	}
	return tags
}()

var (
	autoEvents = regexp.MustCompile(`^on(.*load|error|toggle|focus|animation|transition|begin|start|pageshow|play|canplay|scroll)`)
	// reachesOut matches script that can send data, or that hides what it does.
	reachesOut = regexp.MustCompile(`(?i)//|\\|fetch|xmlhttp|beacon|websocket|location|cookie|storage|src|href|open\s*\(|import|eval|atob|fromcharcode|function\s*\(\s*['"]|\[\s*['"]`)
	refresh    = regexp.MustCompile(`(?i)^[\s\d.]+[;,\s]\s*(?:url\s*=\s*)?['"]?([^'"]+)`)
)

func attributeNamed(name []byte) attribute {
	switch {
	case len(name) < len("oncut") || name[0] != 'o' || name[1] != 'n':
		return attributes[string(name)]
	case autoEvents.Match(name):
		return autoHandler
	}
	return handler
}

func (s *stream) judgeAttribute(raw string, cut bool) {
	h, d := &s.html, s.detector
	text := decodeHTML(raw)
	var v verdict
	switch h.attribute {
	case sourceList:
		for _, url := range splitSources(text) {
			v = worse(v, d.judge(url, kindHTMLImage, cut))
		}
	case style:
		s.judgeStyle(raw, text, cut)
	case content:
		if m := refresh.FindStringSubmatch(text); m != nil {
			v = d.judge(m[1], kindMetaRefresh, cut)
		}
	case autoHandler, handler:
		if h.attribute == autoHandler && strings.ContainsAny(text, "(=`") || cut || reachesOut.MatchString(text) {
			v = verdict{kindEventHandler, detect.High}
		}
	case document:
		if cut || strings.Contains(text, "&") || strings.Contains(text, "<") && reachesOut.MatchString(text) {
			v = verdict{kindHTMLResource, detect.High}
		}
	default:
		v = d.judge(text, urlKind(h.attribute, h.valueTag), cut)
	}
	s.report(v, h.value.start, h.value.start+len(raw))
}

func urlKind(a attribute, tag string) string {
	switch {
	case a == action:
		return kindHTMLForm
	case a == reference && (tag == "a" || tag == "area"):
		return kindHTMLLink
	case a == reference && tag == "base":
		return kindHTMLBase
	case tag == "img" || tag == "image":
		return kindHTMLImage
	}
	return kindHTMLResource
}

// splitSources returns the URLs of a srcset, among its descriptors. A comma
// ends a descriptor, but may be part of a URL.
func splitSources(list string) []string {
	var urls []string
	for field := range strings.FieldsSeq(list) {
		if isDigit(field[0]) {
			_, field, _ = strings.Cut(field, ",")
		}
		urls = append(urls, strings.Trim(field, ","))
	}
	return urls
}
