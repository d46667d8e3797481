package attach

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
	"github.com/shieldmesh/shieldmesh/internal/mesh"
)

const (
	injected = `map\[shieldmesh.io/injected:true\];`
	appA     = `map\[app:a shieldmesh.io/injected:true\];`
	toChat   = "targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: chat}]"
)

func (f *fixture) awaitFilters(t *testing.T, pattern string) {
	t.Helper()
	f.awaitAll(t, "EnvoyFilter", pattern, "workloadSelector", "labels")
}

func TestAttachment(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{Controllers: true})
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	f := &fixture{Cluster: c}
	for _, name := range []string{"home", "root", "team", "other"} {
		f.create(t, "Namespace", "/"+name, "metadata: {labels: {name: "+name+"}}")
	}
	owner := f.create(t, ownerKind, "/shieldmesh", "")
	workloads := f.create(t, "ShieldPolicy", "team/workloads", "spec: {selector: {matchLabels: {app: a}}}")
	routes := f.create(t, "ShieldPolicy", "team/routes", "spec: {"+toChat+"}")

	stop := f.operate(t, "")
	f.awaitAttached(t, workloads, "Unknown NoMesh")
	f.awaitAttached(t, routes, "Unknown NoMesh")
	must(t, c.AddIstio(t.Context()))
	f.awaitAttached(t, workloads, "True Attached: attached by EnvoyFilter team/shieldmesh-")
	must(t, c.AddEnvoyGateway(t.Context()))
	f.awaitAttached(t, routes, "False NoSharedFilter")
	stop()
	stop = f.operate(t, "shared")
	f.awaitAttached(t, routes, `False NoSuchRoute: .*"chat"`)
	f.delete(t, workloads, routes)
	f.awaitFilters(t, "")

	t.Run("sharing", f.testSharing)
	t.Run("cluster policies", f.testClusterPolicies)
	t.Run("undeclared endpoint", f.testUndeclaredEndpoint)
	t.Run("repair", f.testRepair)
	t.Run("waypoint", f.testWaypoint)
	t.Run("routes", f.testRoutes)
	t.Run("rivals", f.testRivals)
	t.Run("gateway's processor", f.testGatewayProcessor)
	t.Run("rejection", f.testRejection)
	t.Run("copies", f.testCopies)
	t.Run("egress", f.testEgress)

	f.awaitAttached(t, f.create(t, "ShieldPolicy", "team/workloads", "spec: {istio: {contexts: [Inbound, Outbound, Gateway], ports: [80, 81]}}"), "True")
	f.awaitAttached(t, f.create(t, "ShieldPolicy", "team/routes", "spec: {"+toChat+"}"), "True")
	f.expectRest(t)

	stop()
	f.delete(t, owner)
	for _, kind := range []string{"EnvoyFilter", "EnvoyExtensionPolicy", "ReferenceGrant"} {
		f.awaitAll(t, kind, "")
	}
	f.operate(t, "shared")
	f.awaitAttached(t, workloads, "False NotInstalled")
	f.awaitFilters(t, "")
}

// expectRest causes a pass that has one thing to write: the status of a new policy.
func (f *fixture) expectRest(t *testing.T) {
	time.Sleep(10 * gatherDelay)
	before := f.writes.Load()
	f.awaitAttached(t, f.create(t, "ShieldPolicy", "root/refused", "spec: {}"), "False Refused")
	time.Sleep(10 * gatherDelay)
	if writes := f.writes.Load() - before; writes != 1 {
		t.Errorf("there were %d writes, want 1", writes)
	}
}

func (f *fixture) testSharing(t *testing.T) {
	audit := f.create(t, "ShieldPolicy", "team/audit", "spec: {mode: Audit, selector: {matchLabels: {app: a}}}")
	f.awaitFilters(t, `team/shieldmesh-\w+-audit=`+appA)
	enforce := f.create(t, "ShieldPolicy", "team/enforce", "spec: {selector: {matchExpressions: [{key: app, operator: In, values: [a]}]}}")
	f.awaitFilters(t, `team/shieldmesh-\w+=`+appA)
	f.awaitAttached(t, audit, `True Attached: .*/shieldmesh-\w+$`)
	f.delete(t, enforce)
	f.awaitFilters(t, `team/shieldmesh-\w+-audit=`+appA)
	f.delete(t, audit)
	f.awaitFilters(t, "")
}

func (f *fixture) testClusterPolicies(t *testing.T) {
	baseline := f.create(t, "ClusterShieldPolicy", "/baseline", "spec: {}")
	f.awaitFilters(t, `root/[\w-]+=`+injected)
	f.patch(t, baseline, `{"spec": {"namespaceSelector": {"matchExpressions": [{"key": "name", "operator": "In", "values": ["root", "team", "late"]}]}}}`)
	f.awaitFilters(t, `team/[\w-]+=`+injected)
	f.create(t, "Namespace", "/late", "metadata: {labels: {name: late}}")
	f.awaitFilters(t, `late/[\w-]+=`+injected+`team/[\w-]+=`+injected)
	f.awaitAttached(t, baseline, "True Attached")
	f.delete(t, baseline)
	f.awaitFilters(t, "")
}

// Detaching would let all traffic through, where the filter keeps the last good version.
func (f *fixture) testUndeclaredEndpoint(t *testing.T) {
	policy := f.create(t, "ShieldPolicy", "team/p", "spec: {selector: {matchLabels: {app: a}}}")
	f.awaitFilters(t, `[\w/-]+=`+appA)
	f.patch(t, policy, `{"spec": {"plan": {"endpoint": "withdrawn"}}}`)
	f.awaitAttached(t, policy, "(True|False)")
	if filters := f.list(t, "EnvoyFilter"); len(filters) != 1 {
		t.Errorf("there are %d EnvoyFilters, want 1", len(filters))
	}
	f.delete(t, policy)
	f.awaitFilters(t, "")
}

func (f *fixture) testRepair(t *testing.T) {
	policy := f.create(t, "ShieldPolicy", "team/p", "spec: {selector: {matchLabels: {app: a}}}")
	f.awaitFilters(t, `[\w/-]+=`+appA)
	ours := &f.list(t, "EnvoyFilter")[0]
	for _, damage := range []string{`{"app": "b"}`, `{"never": "set"}`, `{"shieldmesh.io/injected": null}`} {
		f.patch(t, ours, `{"spec": {"workloadSelector": {"labels": `+damage+`}}}`)
		f.awaitFilters(t, `[\w/-]+=`+appA)
	}
	f.delete(t, ours)
	f.awaitFilters(t, `[\w/-]+=`+appA)
	f.delete(t, policy)
	f.awaitFilters(t, "")

	theirs := f.create(t, "EnvoyFilter", "team/"+ours.GetName(), "spec: {workloadSelector: {labels: {app: theirs}}}")
	policy = f.create(t, "ShieldPolicy", "team/p", "spec: {selector: {matchLabels: {app: a}}}")
	f.awaitAttached(t, policy, "False Conflict")
	f.patch(t, policy, `{"spec": {"selector": {"matchLabels": {"shieldmesh.io/injected": "false"}}}}`)
	f.awaitAttached(t, policy, "Unknown NoMatch")
	f.awaitFilters(t, `[\w/-]+=map\[app:theirs\];`)
	f.delete(t, policy, theirs)
}

func (f *fixture) testWaypoint(t *testing.T) {
	policy := f.create(t, "ShieldPolicy", "team/p", "spec: {istio: {contexts: [Waypoint]}}")
	f.awaitAttached(t, policy, "False NoWaypoint: .*needs the waypoint's name")
	f.patch(t, policy, `{"spec": {"selector": {"matchLabels": {"`+mesh.GatewayNameLabel+`": "w"}}}}`)
	f.awaitAttached(t, policy, "False NoWaypoint: .*has no pods")
	const pod = "metadata: {labels: {" + mesh.GatewayNameLabel + ": w}}, spec: {containers: [{name: proxy, image: proxy}]"
	const sidecar = ", initContainers: [{name: shieldmesh, image: filter, restartPolicy: Always}]}"
	f.create(t, "Pod", "team/guarded", pod+sidecar)
	f.awaitAll(t, "EnvoyFilter", `team/.*kind:Gateway name:w\]\];`, "targetRefs")
	f.create(t, "Pod", "team/bare", pod+"}")
	f.awaitFilters(t, "")
	f.delete(t, policy)

	var policies []*unstructured.Unstructured
	for i := range maxWaypointFilters + 1 {
		name := fmt.Sprintf("w%02d", i)
		labels := "{" + mesh.GatewayNameLabel + ": " + name + "}"
		f.create(t, "Pod", "team/"+name, "metadata: {labels: "+labels+"}, spec: {containers: [{name: proxy, image: proxy}]"+sidecar)
		policies = append(policies, f.create(t, "ShieldPolicy", "team/"+name, "spec: {istio: {contexts: [Waypoint]}, selector: {matchLabels: "+labels+"}}"))
	}
	f.awaitAttached(t, policies[maxWaypointFilters], "False NoWaypoint: .*more than 16")
	f.awaitAttached(t, policies[maxWaypointFilters-1], "True Attached")
	f.delete(t, policies...)
	f.awaitFilters(t, "")
}

func (f *fixture) testRoutes(t *testing.T) {
	f.create(t, "HTTPRoute", "team/chat", "metadata: {labels: {api: chat}}, spec: {parentRefs: [{name: edge}]}")
	f.create(t, "HTTPRoute", "other/chat", "spec: {parentRefs: [{name: edge, namespace: team}]}")
	awaitShadow := func(shadow bool) {
		t.Helper()
		f.awaitAll(t, "EnvoyExtensionPolicy", `team/shieldmesh-chat=[^;]*xds.route_name[^;]*shadowMode:`+strconv.FormatBool(shadow)+`\]\];`, "extProc")
	}
	byGateway := f.create(t, "ShieldPolicy", "team/gateway", "spec: {mode: Audit, targetRefs: [{kind: Gateway, name: edge}]}")
	awaitShadow(true)
	f.awaitAll(t, "ReferenceGrant", `home/shieldmesh-from-team=[^;]*namespace:team\]\];`, "from")
	baseline := f.create(t, "ClusterShieldPolicy", "/baseline", "spec: {}")
	awaitShadow(false)
	f.delete(t, baseline)
	awaitShadow(true)
	byName := f.create(t, "ShieldPolicy", "team/route", "spec: {"+toChat+"}")
	awaitShadow(false)

	f.delete(t, byGateway)
	f.patch(t, byName, `{"spec": {"rego": "package shield"}}`)
	f.awaitAttached(t, byName, "False Refused")
	awaitShadow(false)
	f.delete(t, byName)
	f.awaitAll(t, "EnvoyExtensionPolicy", "")
	f.awaitAll(t, "ReferenceGrant", "")
}

func (f *fixture) testRivals(t *testing.T) {
	const processor = ", extProc: [{backendRefs: [{name: theirs, port: 9000}]}]}"
	first := f.create(t, "EnvoyExtensionPolicy", "team/first", "spec: {targetSelectors: [{kind: HTTPRoute, matchLabels: {api: chat}}]"+processor)
	policy := f.create(t, "ShieldPolicy", "team/p", "spec: {"+toChat+"}")
	f.awaitAttached(t, policy, "False Conflict: EnvoyExtensionPolicy team/first was on")
	f.delete(t, first)
	elsewhere := f.create(t, "EnvoyExtensionPolicy", "other/elsewhere", "spec: {"+toChat+processor)
	f.awaitAttached(t, policy, "True Attached")
	time.Sleep(time.Second) // Creation times are in seconds.
	for target, want := range map[string]string{
		"kind: HTTPRoute, name: chat":                   "True ReplacesPolicy: .* has no effect",
		"kind: HTTPRoute, name: chat, sectionName: one": "False Conflict: .* targets a rule",
	} {
		rival := f.create(t, "EnvoyExtensionPolicy", "team/rival", "spec: {targetRefs: [{group: gateway.networking.k8s.io, "+target+"}]"+processor)
		f.awaitAttached(t, policy, want)
		f.delete(t, rival)
	}
	f.delete(t, policy, elsewhere)
	f.awaitAll(t, "EnvoyExtensionPolicy", "")
}

func (f *fixture) testGatewayProcessor(t *testing.T) {
	policy := f.create(t, "ShieldPolicy", "other/p", "spec: {"+toChat+"}")
	f.awaitAttached(t, policy, "True Attached")
	platform := f.create(t, "EnvoyExtensionPolicy", "team/platform",
		"spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: edge}], extProc: [{backendRefs: [{name: theirs, port: 9000}]}]}")
	f.awaitAttached(t, policy, "False Conflict: .*would lose the extProc .* team/platform")
	f.awaitAll(t, "EnvoyExtensionPolicy", "team/platform=[^;]*;")
	f.patch(t, platform, `{"spec": {"extProc": null}}`)
	f.awaitAttached(t, policy, "True Attached")
	f.delete(t, policy, platform)
	f.awaitAll(t, "EnvoyExtensionPolicy", "")
}

func (f *fixture) testRejection(t *testing.T) {
	policy := f.create(t, "ShieldPolicy", "team/p", "spec: {"+toChat+"}")
	f.awaitAttached(t, policy, "True Attached")
	ours := &f.list(t, "EnvoyExtensionPolicy")[0]
	const rejected = "False Rejected: .*team/shieldmesh-chat: the cause"
	for _, c := range []struct {
		accepted string
		age      int64
		want     string
	}{{"False", 0, rejected}, {"True", 0, "True Attached"}, {"False", 0, rejected}, {"False", 1, "True Attached"}} {
		status := fmt.Appendf(nil, `{"status": {"ancestors": [{"ancestorRef": {"name": "edge"}, "controllerName": "example.com/gateway", "conditions": [
			{"type": "Accepted", "status": %q, "observedGeneration": %d, "reason": "Some", "message": "the cause", "lastTransitionTime": "2026-01-01T00:00:00Z"}]}]}}`,
			c.accepted, ours.GetGeneration()-c.age)
		must(t, f.Client.Status().Patch(t.Context(), ours, client.RawPatch(types.MergePatchType, status)))
		f.awaitAttached(t, policy, c.want)
	}
	f.delete(t, policy)
	f.awaitAll(t, "EnvoyExtensionPolicy", "")
}

// These are the objects that shieldctl attach prints.
func (f *fixture) testCopies(t *testing.T) {
	shared := mesh.SharedFilter{Namespace: "home", Name: "shared"}
	filter, err := mesh.PlanIstio("team", []*v1alpha1.ShieldPolicySpec{{}})[0].EnvoyFilter()
	must(t, err)
	f.awaitAll(t, "ReferenceGrant", "")
	copies := []*unstructured.Unstructured{filter, shared.ExtensionPolicy("team", "chat", false), shared.ReferenceGrant("team")}
	for _, object := range copies {
		must(t, f.Client.Create(t.Context(), object))
	}
	workloads, routes := f.create(t, "ShieldPolicy", "team/w", "spec: {}"), f.create(t, "ShieldPolicy", "team/r", "spec: {"+toChat+"}")
	f.awaitAttached(t, workloads, "True Attached")
	f.awaitAttached(t, routes, "True Attached")
	f.delete(t, workloads, routes)
	for _, object := range copies {
		if now := f.list(t, object.GetKind()); len(now) != 1 || now[0].GetResourceVersion() != object.GetResourceVersion() {
			t.Errorf("the copy of the %s was not left alone", object.GetKind())
		}
	}
	f.delete(t, copies...)
}

// shieldctl prints these, and this is where Istio's CRDs are.
func (f *fixture) testEgress(t *testing.T) {
	objects, err := mesh.Egress("team", []string{"api.example.com"})
	must(t, err)
	for _, object := range objects {
		must(t, f.Client.Create(t.Context(), object, client.FieldValidation("Strict")))
	}
	if len(objects) != 4 {
		t.Errorf("there are %d objects, want 4", len(objects))
	}
}
