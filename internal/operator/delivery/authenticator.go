package delivery

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/cache"
)

const (
	acceptedFor = 2 * time.Minute
	refusedFor  = 10 * time.Second
	maxVerdicts = 50_000

	// One address may have tokens of one pod reviewed this often.
	reviewEvery = 5 * time.Second
	reviewBurst = 5
	// A review that fails keeps its slot for failurePenalty. That caps failures at 64 a
	// second, while good tokens queue and are not turned away.
	maxReviewsAtOnce = 16
	failurePenalty   = 250 * time.Millisecond
	queueTimeout     = 20 * time.Second
	reviewTimeout    = 10 * time.Second

	// podLag is how long a new pod is given to reach the catalog.
	podLag = time.Second

	extraPodName = "authentication.kubernetes.io/pod-name"
	extraPodUID  = "authentication.kubernetes.io/pod-uid"
)

var errBusy = &requestError{http.StatusServiceUnavailable, "too many tokens are waiting for review"}

type tokenReviewer interface {
	Create(context.Context, *authenticationv1.TokenReview, metav1.CreateOptions) (*authenticationv1.TokenReview, error)
}

// authenticator turns a request's token into its pod. It is safe for concurrent use.
type authenticator struct {
	reviewer tokenReviewer
	catalog  *catalog
	verdicts cache.Of[[sha256.Size]byte, bool]
	budgets  cache.Of[claimant, *rate.Limiter]
	slots    chan struct{}
}

// claimant includes the address, so that nobody can spend the budget of another's pod.
type claimant struct {
	pod     types.UID
	address string
}

func newAuthenticator(reviewer tokenReviewer, catalog *catalog) *authenticator {
	return &authenticator{
		reviewer: reviewer,
		catalog:  catalog,
		slots:    make(chan struct{}, maxReviewsAtOnce),
		verdicts: otter.Must(&otter.Options[[sha256.Size]byte, bool]{
			MaximumSize: maxVerdicts,
			ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[[sha256.Size]byte, bool]) time.Duration {
				if e.Value {
					return acceptedFor
				}
				return refusedFor
			}),
		}),
		budgets: otter.Must(&otter.Options[claimant, *rate.Limiter]{
			MaximumSize:      maxVerdicts,
			ExpiryCalculator: otter.ExpiryAccessing[claimant, *rate.Limiter](reviewBurst * reviewEvery),
		}),
	}
}

// identify returns the caller's pod. Only the review is cached: the token's expiry and
// the pod's existence are checked every time.
func (a *authenticator) identify(r *http.Request) (*corev1.Pod, error) {
	token := bearerToken(r)
	id, err := claimedPod(token, time.Now())
	if err != nil {
		return nil, err
	}
	pod := a.catalog.pod(id)
	for deadline := time.Now().Add(podLag); pod == nil; pod = a.catalog.pod(id) {
		if time.Now().After(deadline) || !sleep(r.Context(), podLag/20) {
			return nil, errNoPod
		}
	}
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	load := func(ctx context.Context, _ [sha256.Size]byte) (bool, error) {
		budget, _ := a.budgets.ComputeIfAbsent(claimant{pod.UID, address}, func() (*rate.Limiter, bool) {
			return rate.NewLimiter(rate.Every(reviewEvery), reviewBurst), false
		})
		if !budget.Allow() {
			return false, errTooMany
		}
		return a.review(ctx, token, pod)
	}
	// Other requests may be waiting for the same review, so it outlives this one.
	accepted, err := a.verdicts.Get(context.WithoutCancel(r.Context()), sha256.Sum256([]byte(token)),
		otter.LoaderFunc[[sha256.Size]byte, bool](load))
	if err != nil {
		return nil, err
	}
	if !accepted {
		return nil, errNotValid
	}
	return pod, nil
}

// review reports whether the API server says that the token is for us, and is this pod's.
func (a *authenticator) review(ctx context.Context, token string, pod *corev1.Pod) (accepted bool, err error) {
	select {
	case a.slots <- struct{}{}:
	case <-time.After(queueTimeout):
		return false, errBusy
	}
	// The time starts only now. If the queue used it up, every review of a mass start would fail.
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	defer func() {
		if accepted {
			<-a.slots
		} else {
			time.AfterFunc(failurePenalty, func() { <-a.slots })
		}
	}()
	review, err := a.reviewer.Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{bundle.Audience}},
	}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("reviewing a token: %w", err)
	}
	user := review.Status.User
	return review.Status.Authenticated && slices.Contains(review.Status.Audiences, bundle.Audience) &&
		user.Username == "system:serviceaccount:"+pod.Namespace+":"+serviceAccountOf(pod) &&
		slices.Equal(user.Extra[extraPodName], []string{pod.Name}) &&
		slices.Equal(user.Extra[extraPodUID], []string{string(pod.UID)}), nil
}

func serviceAccountOf(pod *corev1.Pod) string {
	if pod.Spec.ServiceAccountName == "" {
		return "default"
	}
	return pod.Spec.ServiceAccountName
}

func idOf(pod *corev1.Pod) podID { return podID{pod.Namespace, pod.Name, pod.UID} }
