package pins

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
)

const maxHeaderBytes = 32 << 10

// reservedHeaders would steer a request past the allowed host, or change its framing.
var reservedHeaders = []string{
	"Host", "Forwarded", "X-Forwarded-Host", "Connection", "Upgrade", "Te", "Trailer", "Transfer-Encoding", "Content-Length",
}

// headers reads a pin's Secret. That takes the consent of the Secret's owner twice: a
// Role for the operator, and an annotation that names the URL, so that the right to
// write pins is not the right to send Secrets.
func (p *poller) headers(ctx context.Context, d *draft) (http.Header, *pollError) {
	name := d.spec.Poll.HeadersSecret
	if name == "" {
		return nil, nil
	}
	var secret corev1.Secret
	switch err := p.live.Get(ctx, client.ObjectKey{Namespace: d.object.GetNamespace(), Name: name}, &secret); {
	case apierrors.IsForbidden(err):
		return nil, &pollError{secretReason, fmt.Sprintf(
			"The operator may not read the Secret %q: bind a Role that can get it to the ServiceAccount %s", name, p.account)}
	case apierrors.IsNotFound(err):
		return nil, &pollError{secretReason, fmt.Sprintf("The Secret %q does not exist", name)}
	case err != nil:
		return nil, &pollError{secretReason, fmt.Sprintf("The API server did not supply the Secret %q", name)}
	case secret.Annotations[v1alpha1.PollURLAnnotation] != d.spec.URL:
		return nil, &pollError{secretReason, fmt.Sprintf(
			"The Secret %q is not meant for this server: its annotation %s must be exactly spec.url", name, v1alpha1.PollURLAnnotation)}
	}
	header, size := http.Header{}, 0
	for key, data := range secret.Data {
		value := strings.TrimSpace(string(data)) // A file ends in a line break.
		size += len(key) + len(value)
		if size > maxHeaderBytes || !httpguts.ValidHeaderFieldName(key) || !httpguts.ValidHeaderFieldValue(value) ||
			slices.Contains(reservedHeaders, http.CanonicalHeaderKey(key)) {
			return nil, &pollError{secretReason, fmt.Sprintf("The Secret %q must hold headers of one line each and %d KiB in all, and none of %s",
				name, maxHeaderBytes>>10, strings.Join(reservedHeaders, ", "))}
		}
		header.Set(key, value)
	}
	return header, nil
}
