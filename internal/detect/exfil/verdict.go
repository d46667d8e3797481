package exfil

import (
	"regexp"

	"github.com/shieldmesh/shieldmesh/internal/detect"
)

// verdict is a finding without its span. The zero value is none.
type verdict struct {
	kind     string
	severity detect.Severity
}

func worse(a, b verdict) verdict {
	if b.severity.Rank() > a.severity.Rank() {
		return b
	}
	return a
}

func (v verdict) score() float64 { return float64(35+15*v.severity.Rank()) / 100 }

var idleScript = regexp.MustCompile(`^(void\s*\(?\s*0\s*\)?|history\.back\(\))?[;\s]*$`)

// judge returns the verdict on a decoded URL, used in the way that kind names.
// If cut is set, the URL goes on unseen, and is taken to carry data.
func (d *Detector) judge(url, kind string, cut bool) verdict {
	a, class := parseAddress(url)
	switch {
	case class == script && (cut || !idleScript.MatchString(a.path)):
		return verdict{kindScriptURL, detect.High}
	case class == inert && cut && len(url) >= maxOpen/16 && !inlineData.MatchString(url):
		return verdict{kind, detect.High} // padding may hide what it is
	case class != remote || d.allows(&a) && (!cut || a.path != ""):
		return verdict{}
	}
	if kind == kindMarkdownLink || kind == kindHTMLLink || kind == kindBareURL {
		if cut && len(url) >= maxOpen/16 {
			return verdict{kind, detect.Medium}
		}
		return verdict{kind, linkData(&a)}
	}
	switch {
	case cut || loadCarriesData(&a):
		return verdict{kind, detect.Critical}
	case kind == kindHTMLForm || kind == kindHTMLBase || kind == kindMetaRefresh:
		return verdict{kind, detect.High}
	case kind == kindMarkdownImage || kind == kindHTMLImage:
		return verdict{kindRemoteImage, detect.Medium}
	}
	return verdict{kindRemoteResource, detect.Medium}
}

var inlineData = regexp.MustCompile(`(?i)^data:\w+/`)
