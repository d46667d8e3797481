package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/visible"
)

// ErrTooLarge means that a manifest would not load.
var ErrTooLarge = fmt.Errorf("the manifest is over the limit of %d MiB", maxFileBytes>>20)

// definitionDepth is how far down a manifest a definition starts, also in a List.
const definitionDepth = 7

var (
	plainText = regexp.MustCompile(`^[A-Za-z_$]([\w $./,;()'-]*[\w.)])?$`)
	// notText is what YAML 1.1, and so kubectl, reads as something else.
	notText = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null|_.*\d.*)$`)
	// blockText is lines whose white space an editor would leave alone.
	blockText = regexp.MustCompile(`^\S(.*\S)?(\n+.*\S)+\n?$`)
)

// FitsAsDefinition reports whether JSON is shallow enough to be stored in a pin.
func FitsAsDefinition(definition []byte) bool {
	_, err := parseJSON(strings.Repeat("[", definitionDepth) + string(definition) + strings.Repeat("]", definitionDepth))
	return err == nil
}

// FormatPin writes a valid pin as YAML that loads as the same pin, with every
// hidden character escaped.
func FormatPin(object *v1alpha1.MCPServerPin) ([]byte, error) {
	if _, faults := compilePin(object); len(faults) > 0 {
		return nil, faults[0]
	}
	root, err := pinNode(object)
	if err != nil {
		return nil, err
	}
	restyle(root)
	var out limitedBuffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	enc.CompactSeqIndent()
	err = errors.Join(enc.Encode(root), enc.Close())
	// The encoder leaves most hidden characters raw. All are between double quotes.
	text := visible.Escape(out.String())
	if len(text) > maxFileBytes {
		return nil, ErrTooLarge
	}
	return []byte(text), err
}

func pinNode(object *v1alpha1.MCPServerPin) (*yaml.Node, error) {
	data, err := json.Marshal(struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   any    `json:"metadata"`
		Spec       any    `json:"spec"`
	}{v1alpha1.GroupVersion.String(), cmp.Or(object.Kind, v1alpha1.MCPServerPinKind), object.ObjectMeta, object.Spec})
	if err != nil {
		return nil, err
	}
	if len(data) > 2*maxFileBytes {
		return nil, ErrTooLarge
	}
	roots, err := parseJSON(string(data))
	if err != nil {
		return nil, err
	}
	return roots[0], nil
}

// restyle takes the quotes off the strings that are safe without them.
func restyle(n *yaml.Node) {
	for _, child := range n.Content {
		restyle(child)
	}
	switch {
	case n.Style != yaml.DoubleQuotedStyle || strings.ContainsFunc(n.Value, visible.IsHidden):
	case plainText.MatchString(n.Value) && !notText.MatchString(n.Value):
		n.Style = 0
	case blockText.MatchString(n.Value):
		n.Style = yaml.LiteralStyle
	}
}

// limitedBuffer stops the encoder once it holds more than a file may.
type limitedBuffer struct {
	bytes.Buffer
}

func (b *limitedBuffer) Write(p []byte) (int, error) {
	if b.Len() > maxFileBytes {
		return 0, ErrTooLarge
	}
	return b.Buffer.Write(p)
}
