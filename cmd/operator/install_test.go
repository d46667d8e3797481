package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/shieldmesh/shieldmesh/internal/dev/cluster"
)

// TestInstallation follows one release from install to uninstall.
func TestInstallation(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{WithoutCRDs: true, Istio: true, Controllers: true})
	check(t, err)
	t.Cleanup(func() { check(t, c.Stop()) })
	in := &installation{Cluster: c}
	in.kubectl(t, "create", "namespace", meshRoot)
	in.kubectl(t, "create", "namespace", home)
	in.kubectl(t, "label", "namespace", home, "pod-security.kubernetes.io/warn=restricted")
	in.helm(t, "install", "release", chart, "--set=sharedFilter.enabled=true,istio.rootNamespace="+meshRoot, endpointValues, otelValues)
	in.kubectl(t, "wait", "--for=condition=Established", "--filename=config/crd")
	in.startOperator(t)

	t.Run("upgrade", in.testUpgrade)
	in.routeWebhooks(t)
	t.Run("values", in.testValues)
	t.Run("pods are restricted", in.testPodSecurity)
	t.Run("operator roles", in.testOperatorRoles)
	t.Run("tenant roles", in.testTenantRoles)
	t.Run("admission", in.testAdmission)
	t.Run("endpoints", in.testEndpoints)
	t.Run("OpenTelemetry", in.testOTel)
	t.Run("examples", in.testExamples)
	if !t.Run("first policy", in.testFirstPolicy) {
		return
	}
	check(t, in.stopOperator())
	if denied := regexp.MustCompile(`.*is forbidden.*`).FindString(in.log(t)); denied != "" {
		t.Errorf("the operator lacks a right: %s", denied)
	}
	t.Run("operator down", in.testOperatorDown)
	t.Run("uninstall", in.testUninstall)
	t.Run("kustomize", in.testKustomize)
}

func (in *installation) testUpgrade(t *testing.T) {
	// Until the webhooks are routed, a policy can be applied only without this one.
	in.kubectl(t, "delete", "validatingwebhookconfiguration/shieldmesh")
	in.kubectl(t, "apply", "--filename=config/samples/clustershieldpolicy.yaml")
	ca := in.kubectl(t, "--namespace", home, "get", "secret/shieldmesh-keys", `--output=jsonpath={.data.ca\.crt}`)
	const mutating, bundles = "mutatingwebhookconfiguration/shieldmesh", "--output=jsonpath={.webhooks[*].clientConfig.caBundle}"
	in.await(t, ca+" "+ca, "get", mutating, bundles)
	generation := in.kubectl(t, "get", mutating, "--output=jsonpath={.metadata.generation}")

	in.helm(t, "upgrade", "release", chart, "--reset-then-reuse-values", "--set=operator.replicas=3")
	if in.kubectl(t, "get", mutating, "--output=jsonpath={.metadata.generation}") != generation {
		t.Error("the upgrade disturbed the CA or the webhook that requires injection")
	}
	in.await(t, ca, "get", "validatingwebhookconfiguration/shieldmesh", bundles)
	in.kubectl(t, "delete", "cshp/baseline")
	in.await(t, ca, "get", mutating, bundles)
}

func (in *installation) testValues(t *testing.T) {
	for setting, want := range map[string]string{
		"operator.replica=3":                  "replica",
		"operator.replicas=0":                 "replicas",
		"filter.image.digest=abc":             "digest",
		"polling.networks={10.0.0.1}":         "networks",
		"sharedFilter.gatewayNamespaces={A.}": "gatewayNamespaces",
	} {
		_, err := in.Helm(t.Context(), "template", chart, "--set", setting)
		if err == nil || !regexp.MustCompile(`(?s)schema.*`+want).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want a refusal by the schema", setting, err)
		}
	}
	rendered := in.helm(t, "template", chart, "--set=certManager.enabled=true,certManager.issuerRef.name=ours")
	if !strings.Contains(rendered, `issuerRef: {"name":"ours"}`) || !strings.Contains(rendered, "--cert-dir") || strings.Contains(rendered, "kind: Issuer") {
		t.Error("the chart does not use the issuer that it was given")
	}
}

func (in *installation) testPodSecurity(t *testing.T) {
	for _, name := range []string{"shieldmesh", "shieldmesh-filter"} {
		in.kubectl(t, "--namespace", home, "--warnings-as-errors", "rollout", "restart", "deployment/"+name)
	}
}

func (in *installation) testOperatorRoles(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(in.Root, "config", "rbac", "role.yaml"))
	check(t, err)
	generated := map[string][]rbacv1.PolicyRule{}
	for document := range strings.SplitSeq(strings.TrimPrefix(string(text), "---\n"), "---\n") {
		var role rbacv1.Role
		check(t, yaml.Unmarshal([]byte(document), &role))
		generated[role.Kind] = role.Rules
	}
	var wide rbacv1.ClusterRole
	var local rbacv1.Role
	check(t, errors.Join(
		in.Client.Get(t.Context(), client.ObjectKey{Name: "shieldmesh"}, &wide),
		in.Client.Get(t.Context(), client.ObjectKey{Namespace: home, Name: "shieldmesh"}, &local)))
	if diff := gocmp.Diff(generated, map[string][]rbacv1.PolicyRule{"ClusterRole": wide.Rules, "Role": local.Rules}); diff != "" {
		t.Errorf("the chart's roles are not controller-gen's:\n%s", diff)
	}
	for _, action := range []string{"get secrets", "list secrets", "update shieldpolicies", "patch mcpserverpins", "create pods"} {
		in.awaitAccess(t, "no", "system:serviceaccount:"+home+":shieldmesh", action)
	}
}

func (in *installation) awaitAccess(t *testing.T, want, user, action string) {
	t.Helper()
	in.await(t, want, append([]string{"auth", "can-i", "--as", user}, strings.Fields(action)...)...)
}

func (in *installation) testTenantRoles(t *testing.T) {
	for _, role := range []string{"view", "admin", "shieldmesh-pin-approver"} {
		in.kubectl(t, "create", "rolebinding", role, "--clusterrole", role, "--user", role)
	}
	for _, tt := range [][3]string{
		{"yes", "view", "list shieldpolicies"},
		{"yes", "view", "list mcpserverpins"},
		{"no", "view", "create shieldpolicies"},
		{"yes", "admin", "create shieldpolicies"},
		{"no", "admin", "patch shieldpolicies --subresource=status"},
		{"no", "admin", "patch mcpserverpins"},
		{"no", "admin", "delete mcpserverpins"},
		{"yes", "shieldmesh-pin-approver", "patch mcpserverpins"},
		{"no", "shieldmesh-pin-approver", "patch clustermcpserverpins --all-namespaces"},
	} {
		in.awaitAccess(t, tt[0], tt[1], tt[2])
	}
}

func (in *installation) testAdmission(t *testing.T) {
	text, err := os.ReadFile(filepath.Join("testdata", "admission.yaml"))
	check(t, err)
	var cases []struct {
		Name, Namespace, Kind, Refused string
		Spec                           json.RawMessage
	}
	check(t, yaml.UnmarshalStrict(text, &cases))
	for _, tt := range cases {
		manifest, err := json.Marshal(map[string]any{
			"apiVersion": "shieldmesh.io/v1alpha1", "kind": cmp.Or(tt.Kind, "ShieldPolicy"),
			"metadata": map[string]string{"name": tt.Name, "namespace": tt.Namespace}, "spec": tt.Spec,
		})
		check(t, err)
		_, err = in.Kubectl(t.Context(), string(manifest), "apply", "--dry-run=server", "--filename=-")
		if (err != nil) != (tt.Refused != "") || err != nil && !regexp.MustCompile(tt.Refused).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want refusal %q", tt.Name, err, tt.Refused)
		}
	}
}

func (in *installation) testExamples(t *testing.T) {
	in.kubectl(t, "apply", "--dry-run=server", "--filename=policies/examples", "--filename=config/samples")
}

func (in *installation) testFirstPolicy(t *testing.T) {
	if attached := in.kubectl(t, "get", "envoyfilters", "--all-namespaces", "--output=name"); attached != "" {
		t.Errorf("installing attached %s", attached)
	}
	in.kubectl(t, "run", "bare", "--image=agent")
	// This API server does not give pods a service account by default.
	in.kubectl(t, "run", "guarded", "--image=agent", "--labels=shieldmesh.io/inject=true", `--overrides={"spec": {"serviceAccountName": "agent", "containers": [{"name": "istio-proxy", "image": "proxy"}]}}`)
	in.await(t, "shieldmesh", "get", "pod/guarded", "--output=jsonpath={.spec.initContainers[*].name}")
	in.kubectl(t, "apply", "--filename=config/samples/shieldpolicy.yaml", "--filename=config/samples/mcpserverpin.yaml")
	in.await(t, "Fail 1 True", "get", "shp/audit",
		`--output=jsonpath={.spec.failurePolicy} {.status.unguardedPods} {.status.conditions[?(@.type=="Attached")].status}`)
	in.await(t, "1", "get", "pin/tickets", "--output=jsonpath={.status.observedGeneration}")
	table := in.kubectl(t, "get", "shieldmesh")
	if !regexp.MustCompile(`audit +Audit +False +\S`).MatchString(table) || !regexp.MustCompile(`tickets +http://tickets\S+ +True`).MatchString(table) {
		t.Errorf("kubectl get shieldmesh:\n%s", table)
	}
	if in.kubectl(t, "get", "envoyfilters", "--output=name") == "" {
		t.Error("the policy has no EnvoyFilter")
	}
}

func (in *installation) testOperatorDown(t *testing.T) {
	in.kubectl(t, "label", "shp/audit", "team=a")
	in.kubectl(t, "run", "unrelated", "--image=agent")
	if _, err := in.Kubectl(t.Context(), "", "patch", "shp/audit", "--type=merge", `--patch={"spec": {"rego": "oops"}}`); err == nil {
		t.Error("a spec changed without being checked")
	}
}

func (in *installation) testUninstall(t *testing.T) {
	in.helm(t, "uninstall", "release")
	in.await(t, "", "get", "envoyfilters", "--all-namespaces", "--output=name")
	in.await(t, "audit tickets", "get", "shp,pin", "--output=jsonpath={.items[*].metadata.name}")
}

func (in *installation) testKustomize(t *testing.T) {
	in.kubectl(t, "apply", "--server-side", "--kustomize=config")
	in.kubectl(t, "delete", "--kustomize=config/operator")
	in.kubectl(t, "get", "shp/audit")
}
