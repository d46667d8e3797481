package doctor

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/manifest"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

// Pod is a pod as the caller's RBAC lets them see it.
type Pod struct {
	*corev1.Pod
	core    *coreclient.CoreV1Client
	dynamic dynamic.Interface
}

// FindPod needs get on pods.
func FindPod(ctx context.Context, config *rest.Config, namespace, name string) (p *Pod, err error) {
	p = new(Pod)
	if p.core, err = coreclient.NewForConfig(config); err != nil {
		return nil, err
	}
	if p.dynamic, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	p.Pod, err = p.core.Pods(namespace).Get(ctx, name, metav1.GetOptions{})
	return p, err
}

// CheckPod checks what the API server knows. target, which may be nil, is a URL that the
// pod calls. It returns the sidecar, if that runs, and the revisions that it should have.
func (d *Diagnosis) CheckPod(ctx context.Context, p *Pod, target *url.URL) (*Filter, map[string]string) {
	runs := d.checkContainers(p)
	d.checkURLs(p, target)
	wanted := d.checkPolicies(ctx, p, target)
	if !runs {
		return nil, wanted
	}
	return &Filter{name: "pod " + p.Name, get: p.askSidecar}, wanted
}

// askSidecar needs get on pods/proxy.
func (p *Pod) askSidecar(ctx context.Context, path string) (int, []byte, error) {
	var status int
	request := p.core.RESTClient().Get().Namespace(p.Namespace).Resource("pods").Name(p.Name + ":" + sidecarPort)
	result := request.SubResource("proxy").Suffix(path).Do(ctx).StatusCode(&status)
	page, err := result.Raw()
	if status == http.StatusOK || status == http.StatusNotFound {
		return status, page, nil
	}
	if err != nil {
		err = result.Error() // It has the API server's own words.
	}
	return status, nil, err
}

func (d *Diagnosis) checkContainers(p *Pod) (sidecarRuns bool) {
	if !selection.HasProxy(p.Pod) {
		d.blame(Failed, noProxy, "The pod has no %s, so nothing sends its traffic to a sidecar.", selection.ProxyName)
	}
	statuses := p.Status.InitContainerStatuses
	at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == selection.SidecarName })
	switch {
	case !selection.IsGuarded(p.Pod):
		d.blame(Failed, noSidecar, "The pod has no container %s.", selection.SidecarName)
	case at < 0 || statuses[at].State.Running == nil:
		d.blame(Failed, deadFilter, "The container %s is not running.", selection.SidecarName)
	case !statuses[at].Ready:
		d.blame(Failed, unready, "The container %s is not ready.", selection.SidecarName)
	default:
		d.note(OK, "sidecar", "The container %s is running (restarts: %d).", selection.SidecarName, statuses[at].RestartCount)
		return true
	}
	return false
}

// baseURLVariable matches the variables from which SDKs take a base URL.
var baseURLVariable = regexp.MustCompile(`(OPENAI|ANTHROPIC|GEMINI|BEDROCK|OLLAMA|LLM|MCP).*(URL|BASE|ENDPOINT|HOST)`)

func (d *Diagnosis) checkURLs(p *Pod, target *url.URL) {
	if target != nil && target.Scheme == "https" {
		d.blame(Failed, ciphertext, "The sidecar cannot read HTTPS that the pod sends to %s.", target.Host)
	}
	for i := range p.Spec.Containers {
		for _, variable := range p.Spec.Containers[i].Env {
			if base, err := url.Parse(variable.Value); err == nil && base.Scheme == "https" && baseURLVariable.MatchString(variable.Name) {
				d.blame(Failed, ciphertext, "%s has the pod send HTTPS to %s, which the sidecar cannot read.", variable.Name, base.Host)
			}
		}
	}
}

// selecting is a policy that selects the pod.
type selecting struct {
	name   string
	spec   *v1alpha1.ShieldPolicySpec
	status *v1alpha1.PolicyStatus
}

func (p *Pod) list(ctx context.Context, resource, namespace string, into any) error {
	list, err := p.dynamic.Resource(v1alpha1.GroupVersion.WithResource(resource)).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the cluster has no %s; is ShieldMesh installed?", resource)
	} else if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(list.UnstructuredContent(), into)
}

func (p *Pod) ownPolicies(ctx context.Context) (found []selecting, err error) {
	var list v1alpha1.ShieldPolicyList
	// Only its name matters here, and the caller may not be allowed to get it.
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: p.Namespace}}
	err = p.list(ctx, "shieldpolicies", p.Namespace, &list)
	for i := range list.Items {
		if item := &list.Items[i]; selection.OfPolicy(item).HasPod(namespace, p.Pod) {
			found = append(found, selecting{item.Namespace + "/" + item.Name, &item.Spec, &item.Status})
		}
	}
	return found, err
}

func (p *Pod) clusterPolicies(ctx context.Context) (found []selecting, err error) {
	var list v1alpha1.ClusterShieldPolicyList
	if err := p.list(ctx, "clustershieldpolicies", "", &list); err != nil || len(list.Items) == 0 {
		return nil, err
	}
	namespace, err := p.core.Namespaces().Get(ctx, p.Namespace, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	for i := range list.Items {
		if item := &list.Items[i]; selection.OfClusterPolicy(item).HasPod(namespace, p.Pod) {
			found = append(found, selecting{item.Name, &item.Spec.ShieldPolicySpec, &item.Status})
		}
	}
	return found, nil
}

func (d *Diagnosis) checkPolicies(ctx context.Context, p *Pod, target *url.URL) (wanted map[string]string) {
	var policies []selecting
	wanted = map[string]string{}
	certainty := Failed
	for _, find := range []func(context.Context) ([]selecting, error){p.clusterPolicies, p.ownPolicies} {
		found, err := find(ctx)
		if policies = append(policies, found...); err != nil {
			d.note(Unknown, "policy", "Could not read all policies: %v", err)
			certainty = Warning
		}
	}
	if len(policies) == 0 {
		d.blame(certainty, noPolicy, "No policy was found that selects the pod.")
		return wanted
	}
	for _, s := range policies {
		wanted[s.name] = manifest.Revision(s.spec)
		switch attached := meta.FindStatusCondition(s.status.Conditions, v1alpha1.AttachedCondition); {
		case attached == nil:
			d.blame(Warning, unattached, "%s selects the pod, but the operator has not said that it is attached.", s.name)
		case attached.Status == metav1.ConditionTrue:
			d.note(OK, "policy", "%s selects the pod, and is attached.", s.name)
		case attached.Status == metav1.ConditionFalse:
			d.blame(Failed, unattached, "%s is not attached (%s): %s", s.name, attached.Reason, attached.Message)
		default:
			d.blame(Warning, unattached, "%s may not be attached (%s): %s", s.name, attached.Reason, attached.Message)
		}
	}
	if target != nil && target.Scheme == "http" && !slices.ContainsFunc(policies, func(s selecting) bool { return s.coversCallsTo(target) }) {
		d.blame(Warning, noFilter, "No policy that was found attaches the filter to the pod's calls to the port of %s.", target.Host)
	}
	return wanted
}

func (s selecting) coversCallsTo(target *url.URL) bool {
	istio := &s.spec.Istio
	isPort := func(port int32) bool { return fmt.Sprint(port) == target.Port() || port == 80 && target.Port() == "" }
	return (len(istio.Contexts) == 0 || slices.Contains(istio.Contexts, v1alpha1.IstioOutbound)) &&
		(len(istio.Ports) == 0 || slices.ContainsFunc(istio.Ports, isPort))
}
