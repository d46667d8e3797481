package delivery

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

// fakeReviewer gives one verdict, after a delay.
type fakeReviewer struct {
	status authenticationv1.TokenReviewStatus
	delay  time.Duration
	calls  atomic.Int32
}

func (f *fakeReviewer) Create(ctx context.Context, _ *authenticationv1.TokenReview, _ metav1.CreateOptions) (*authenticationv1.TokenReview, error) {
	f.calls.Add(1)
	sleep(ctx, f.delay)
	return &authenticationv1.TokenReview{Status: f.status}, ctx.Err()
}

func (f *fakeReviewer) authenticator() *authenticator {
	return &authenticator{reviewer: f, slots: make(chan struct{}, maxReviewsAtOnce)}
}

var reviewedPod = &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "p", UID: "u"}}

func goodVerdict() authenticationv1.TokenReviewStatus {
	return authenticationv1.TokenReviewStatus{Authenticated: true, Audiences: []string{bundle.Audience}, User: authenticationv1.UserInfo{
		Username: "system:serviceaccount:a:default",
		Extra:    map[string]authenticationv1.ExtraValue{extraPodName: {"p"}, extraPodUID: {"u"}},
	}}
}

func TestTheReviewMustConfirmEveryClaim(t *testing.T) {
	type verdict = authenticationv1.TokenReviewStatus
	for name, change := range map[string]func(*verdict){
		"good":              func(*verdict) {},
		"not authenticated": func(v *verdict) { v.Authenticated = false },
		"no audience":       func(v *verdict) { v.Audiences = nil },
		"another namespace": func(v *verdict) { v.User.Username = "system:serviceaccount:b:default" },
		"another pod":       func(v *verdict) { v.User.Extra[extraPodName][0] = "q" },
		"a namesake":        func(v *verdict) { v.User.Extra[extraPodUID][0] = "v" },
		"unbound":           func(v *verdict) { v.User.Extra = nil },
	} {
		reviewer := &fakeReviewer{status: goodVerdict()}
		change(&reviewer.status)
		if accepted, err := reviewer.authenticator().review(t.Context(), "token", reviewedPod); err != nil || accepted != (name == "good") {
			t.Errorf("%s: got %t, %v", name, accepted, err)
		}
	}
}

func TestAQueueOfReviewsIsBoundedAndMakesProgress(t *testing.T) {
	for _, reviewer := range []*fakeReviewer{{}, {status: goodVerdict(), delay: 3 * time.Second}} {
		t.Run(fmt.Sprint("authenticated=", reviewer.status.Authenticated), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				a := reviewer.authenticator()
				var callers sync.WaitGroup
				for range 2000 {
					callers.Go(func() {
						if _, err := a.review(t.Context(), "token", reviewedPod); err != nil && !errors.Is(err, errBusy) {
							t.Errorf("a review that had begun ended with %v", err)
						}
					})
				}
				time.Sleep(time.Second - time.Millisecond)
				if calls := reviewer.calls.Load(); calls == 0 || calls > 64 {
					t.Errorf("%d reviews in the first second", calls)
				}
				callers.Wait()
				time.Sleep(failurePenalty)
			})
		})
	}
}
