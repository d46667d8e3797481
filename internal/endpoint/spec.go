// Package endpoint calls the model servers that the administrator has declared.
// Policies name them, and never see an address or a credential. No error of a call
// holds the text that was sent, the reply, the URL or the credential.
package endpoint

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"
)

// Kind is the API that an endpoint speaks.
type Kind string

// The kinds of endpoint.
const (
	// KindChat is OpenAI's Chat Completions, which most model servers offer.
	KindChat Kind = "chat"
	// KindPredict is the /predict route of Hugging Face's Text Embeddings Inference.
	KindPredict Kind = "predict"
	// KindModerations is OpenAI's moderations format, with a category for injections.
	KindModerations Kind = "moderations"
)

// What the filter and the operator agree on in Kubernetes.
const (
	// Variable is the environment variable that can hold the declarations.
	Variable = "SHIELDMESH_ENDPOINTS"
	// SecretDir is where each [SecretKey] is mounted, under its endpoint's name.
	SecretDir = "/var/run/shieldmesh-endpoints" //nolint:gosec // A path, not a credential.
)

const (
	defaultTimeout, maxTimeout         = 10 * time.Second, 5 * time.Minute
	defaultConcurrency, maxConcurrency = 8, 1024
	defaultQueue, maxQueue             = 256, 65536
	minWindow, maxWindow               = 256, 1 << 20
	maxEndpoints, maxDeclarationBytes  = 64, 1 << 20
)

var (
	namePattern   = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	headerPattern = regexp.MustCompile(`^[-A-Za-z0-9]*$`)
)

// Spec declares one endpoint. Zero values take the defaults.
type Spec struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// URL is the route, or a base to which the kind's route is added.
	URL        string     `json:"url"`
	Model      string     `json:"model,omitempty"`
	Credential Credential `json:"credential,omitzero"`
	// CA is PEM, and CAFile a file of it. Either replaces the system's authorities.
	CA     string `json:"ca,omitempty"`
	CAFile string `json:"caFile,omitempty"`
	// Timeout bounds one call, with its wait in the queue.
	Timeout string `json:"timeout,omitempty"`
	// Concurrency bounds the calls under way, and Queue those that wait.
	Concurrency int `json:"concurrency,omitempty"`
	Queue       int `json:"queue,omitempty"`
	// Namespaces, if set, are the only ones whose policies may name the endpoint.
	// The cluster's policies always may.
	Namespaces []string `json:"namespaces,omitempty"`
	// WindowBytes is the most text that one call is asked to classify.
	WindowBytes int `json:"windowBytes,omitempty"`
	// Labels are the classes or categories that mean an injection.
	Labels []string `json:"labels,omitempty"`
	// Parameters are merged into each request. A null removes a field.
	Parameters map[string]json.RawMessage `json:"parameters,omitempty"`
}

// Credential says where a key is. It is read for each call, so it can rotate.
type Credential struct {
	File   string    `json:"file,omitempty"`
	Env    string    `json:"env,omitempty"`
	Secret SecretKey `json:"secret,omitzero"`
	// Header carries the key as it is. Without it, the key is a bearer token.
	Header string `json:"header,omitempty"`
}

// SecretKey is a key of a Secret in the namespace of the filter's own pod.
type SecretKey struct {
	Name string `json:"name"`
	Key  string `json:"key"`
}

type declarations struct {
	Endpoints []Spec `json:"endpoints"`
}

// Parse reads and checks YAML or JSON documents of the form {"endpoints": [...]}.
func Parse(data []byte) ([]Spec, error) {
	if len(data) > maxDeclarationBytes {
		return nil, fmt.Errorf("the declarations are over %d bytes", maxDeclarationBytes)
	}
	var specs []Spec
	for documents := yamlv3.NewDecoder(bytes.NewReader(data)); ; {
		var document any
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			return specs, check(specs)
		} else if err != nil {
			return nil, err
		}
		single, err := yamlv3.Marshal(document)
		if err != nil {
			return nil, err
		}
		var d declarations
		if err := yaml.UnmarshalStrict(single, &d); err != nil {
			return nil, err
		}
		specs = append(specs, d.Endpoints...)
	}
}

// Format is the inverse of [Parse].
func Format(specs []Spec) ([]byte, error) { return json.Marshal(declarations{specs}) }

func check(specs []Spec) error {
	if len(specs) > maxEndpoints {
		return fmt.Errorf("there are more than %d endpoints", maxEndpoints)
	}
	for i := range specs {
		s := &specs[i]
		if slices.ContainsFunc(specs[:i], func(other Spec) bool { return other.Name == s.Name }) {
			return fmt.Errorf("the endpoint %q is declared twice", s.Name)
		}
		if err := s.check(); err != nil {
			return fmt.Errorf("endpoint %q: %w", s.Name, err)
		}
	}
	return nil
}

func (s *Spec) check() error {
	_, routeErr := s.route()
	_, timeoutErr := s.timeout()
	switch {
	case !namePattern.MatchString(s.Name):
		return errors.New("name must be 1 to 63 lower-case letters, digits and inner hyphens")
	case s.Kind != KindChat && s.Kind != KindPredict && s.Kind != KindModerations:
		return fmt.Errorf("kind is %q; use chat, predict or moderations", s.Kind)
	case s.Kind == KindChat && s.Model == "":
		return errors.New("a chat endpoint needs a model")
	case s.CA != "" && s.CAFile != "":
		return errors.New("ca and caFile exclude each other")
	case s.Concurrency < 0 || s.Concurrency > maxConcurrency:
		return fmt.Errorf("concurrency must be from 1 to %d", maxConcurrency)
	case s.Queue < 0 || s.Queue > maxQueue:
		return fmt.Errorf("queue must be from 1 to %d", maxQueue)
	case s.WindowBytes != 0 && (s.WindowBytes < minWindow || s.WindowBytes > maxWindow):
		return fmt.Errorf("windowBytes must be from %d to %d", minWindow, maxWindow)
	case slices.ContainsFunc(s.Namespaces, func(name string) bool { return !namePattern.MatchString(name) }):
		return errors.New("namespaces must be names of namespaces")
	default:
		return cmp.Or(routeErr, timeoutErr, s.Credential.check())
	}
}

func (c *Credential) check() error {
	sources := slices.DeleteFunc([]string{c.File, c.Env, c.Secret.Name}, func(source string) bool { return source == "" })
	switch {
	case (c.Secret.Name == "") != (c.Secret.Key == ""):
		return errors.New("credential.secret needs a name and a key")
	case len(sources) != 1 && *c != Credential{}:
		return errors.New("credential takes one of file, env and secret")
	case !headerPattern.MatchString(c.Header):
		return errors.New("credential.header is not the name of a header")
	default:
		return nil
	}
}

func (s *Spec) timeout() (time.Duration, error) {
	if s.Timeout == "" {
		return defaultTimeout, nil
	}
	timeout, err := time.ParseDuration(s.Timeout)
	if err != nil || timeout <= 0 || timeout > maxTimeout {
		return 0, fmt.Errorf("timeout must be a duration such as 10s, of at most %v", maxTimeout)
	}
	return timeout, nil
}

// route returns the URL to post to.
func (s *Spec) route() (*url.URL, error) {
	u, err := url.Parse(s.URL)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, errors.New("url must be like https://HOST/PATH")
	case u.User != nil:
		return nil, errors.New("url must not hold a user or a password; use credential")
	}
	suffix := "/" + string(s.Kind)
	if s.Kind == KindChat {
		suffix += "/completions"
	}
	if u.Path = strings.TrimRight(u.Path, "/"); u.Path == "" && s.Kind != KindPredict {
		u.Path = "/v1"
	}
	if !strings.HasSuffix(u.Path, suffix) {
		u.Path += suffix
	}
	return u, nil
}

// Find returns the index of the endpoint that a policy names, or why it cannot have
// it. namespace is the policy's, and empty for the cluster's. With no kinds, any will do.
func Find(specs []Spec, name, namespace string, kinds ...Kind) (int, error) {
	i := slices.IndexFunc(specs, func(s Spec) bool {
		return s.Name == name && (namespace == "" || len(s.Namespaces) == 0 || slices.Contains(s.Namespaces, namespace))
	})
	switch {
	case i < 0 && namespace != "":
		return i, fmt.Errorf("the administrator has declared no endpoint %q for the namespace %q", name, namespace)
	case i < 0:
		return i, fmt.Errorf("the administrator has declared no endpoint %q", name)
	case len(kinds) > 0 && !slices.Contains(kinds, specs[i].Kind):
		return -1, fmt.Errorf("the endpoint %q is of the kind %s, not %s", name, specs[i].Kind, kinds[0])
	default:
		return i, nil
	}
}
