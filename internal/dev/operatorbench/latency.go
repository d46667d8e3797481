package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/internal/dev/provider"
	"github.com/shieldmesh/shieldmesh/internal/dev/stack"
)

const (
	refusal = "this model is not approved"
	// roundGap keeps changes apart, as a person's would be.
	roundGap = time.Second
)

// changeOnePolicy times changes of Rego for a real filter, beside the whole fleet.
func (b *bench) changeOnePolicy(ctx context.Context) (err error) {
	const namespace, app = "real", "real"
	if err := b.createNamespace(ctx, namespace); err != nil {
		return err
	}
	filter, err := b.createPod(ctx, namespace, app, 0)
	if err != nil {
		return err
	}
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { provider.WriteJSON(w, provider.Completion("Yes.")) }))
	defer upstream.Close()
	proxy, err := stack.Start(ctx, stack.Options{Upstream: upstream.URL, Destination: "llm.example.com", FilterFlags: filter.Flags, FilterEnv: filter.Env})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, proxy.Stop()) }()
	current := policy(namespace, app, "")
	if err := b.Client.Create(ctx, current); err != nil {
		return err
	}

	times := make([]time.Duration, b.rounds)
	for round := range times {
		model := fmt.Sprint("model-", round)
		if refused, err := isRefused(ctx, proxy.URL, model); err != nil || refused {
			return errors.Join(fmt.Errorf("%s does not work before the change", model), err)
		}
		if err := pause(ctx, roundGap); err != nil {
			return err
		}
		change := client.MergeFrom(current.DeepCopy())
		current.Spec.Rego = policy(namespace, app, model).Spec.Rego
		began := time.Now()
		if err := b.Client.Patch(ctx, current, change); err != nil {
			return err
		}
		if err := awaitRefusal(ctx, proxy.URL, model); err != nil {
			return err
		}
		times[round] = time.Since(began)
	}
	slices.Sort(times)
	fmt.Fprintf(b.out, "\nFrom the request to change a policy's Rego, until real Envoy and a real filter enforce it\n  median %d ms, worst %d ms, of %d\n",
		times[len(times)/2].Milliseconds(), times[len(times)-1].Milliseconds(), len(times))
	// The filter is about to end, and would then count as one that is not polling.
	return b.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(namespace))
}

func awaitRefusal(ctx context.Context, url, model string) error {
	for {
		if refused, err := isRefused(ctx, url, model); err != nil || refused {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func isRefused(ctx context.Context, url, model string) (bool, error) {
	question := fmt.Sprintf(`{"model": %q, "messages": [{"role": "user", "content": "Is it done?"}]}`, model)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+provider.ChatPath, strings.NewReader(question))
	if err != nil {
		return false, err
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	refused := strings.Contains(string(body), refusal)
	if err == nil && !refused && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("unexpected answer %s: %s", reply.Status, body)
	}
	return refused, err
}
