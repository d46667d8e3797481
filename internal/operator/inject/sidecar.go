package inject

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/shieldmesh/shieldmesh/api/v1alpha1"
	"github.com/shieldmesh/shieldmesh/internal/bundle"
	"github.com/shieldmesh/shieldmesh/internal/mesh"
	"github.com/shieldmesh/shieldmesh/internal/operator/selection"
)

const (
	adminPort = 15902
	// istioProxyID is the user whose traffic Istio does not capture. As that user, the
	// sidecar reaches the operator before the proxy runs and whatever the mesh allows.
	istioProxyID = 1337

	tokenVolume, tokenDir = "shieldmesh-token", "/var/run/shieldmesh" //nolint:gosec // Names, not credentials.
	stateVolume, stateDir = "shieldmesh-state", "/var/lib/shieldmesh"
)

// inject gives a new pod the sidecar, in place of anything that it brought under our names.
func (i injector) inject(pod *corev1.Pod) error {
	if err := checkRoom(pod); err != nil {
		return err
	}
	sidecar := i.sidecar()
	if err := declareEndpoints(pod, &sidecar, i.cfg.Endpoints); err != nil {
		return err
	}
	// The sidecar goes first, so that it starts before the pod's own containers and stops after them.
	pod.Spec.InitContainers = put(pod.Spec.InitContainers, sidecar, func(c corev1.Container) string { return c.Name })
	// A token needs an account. The API server's own default for it can be turned off.
	pod.Spec.ServiceAccountName = cmp.Or(pod.Spec.ServiceAccountName, "default")
	token := corev1.VolumeProjection{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
		Audience: bundle.Audience, Path: "token", ExpirationSeconds: new(int64(3600)),
	}}
	for _, volume := range []corev1.Volume{
		{Name: tokenVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{token}}}},
		{Name: stateVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
	} {
		pod.Spec.Volumes = put(pod.Spec.Volumes, volume, func(v corev1.Volume) string { return v.Name })
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.InjectedLabel, "true")
	exposeProbes(pod)
	return nil
}

// put replaces the item of the same name, or else adds one at the front.
func put[T any](items []T, item T, name func(T) string) []T {
	if at := slices.IndexFunc(items, func(other T) bool { return name(other) == name(item) }); at >= 0 {
		items[at] = item
		return items
	}
	return slices.Insert(items, 0, item)
}

func checkRoom(pod *corev1.Pod) error {
	if pod.Spec.HostNetwork {
		return errors.New("a pod with hostNetwork cannot have the ShieldMesh sidecar, which would listen on the node")
	}
	if slices.ContainsFunc(pod.Spec.Containers, isSidecar) {
		return fmt.Errorf("the container name %q is reserved for the ShieldMesh sidecar", selection.SidecarName)
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, mount := range container.VolumeMounts {
			if !isSidecar(container) && (mount.Name == tokenVolume || mount.Name == stateVolume) {
				return fmt.Errorf("container %q mounts %s, which only the ShieldMesh sidecar may", container.Name, mount.Name)
			}
		}
	}
	return nil
}

func isSidecar(container corev1.Container) bool { return container.Name == selection.SidecarName }

func (i injector) sidecar() corev1.Container {
	probe := func(path string, period, failures int32) *corev1.Probe {
		return &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(adminPort)}},
			PeriodSeconds: period, FailureThreshold: failures, TimeoutSeconds: 3,
		}
	}
	sidecar := corev1.Container{
		Name:            selection.SidecarName,
		Image:           i.cfg.FilterImage,
		ImagePullPolicy: i.cfg.FilterPullPolicy,
		RestartPolicy:   new(corev1.ContainerRestartPolicyAlways),
		Args: []string{
			"--listen=" + mesh.SidecarAddress,
			"--admin=:" + strconv.Itoa(adminPort),
			"--operator=" + i.cfg.BundleURL,
			"--token-file=" + tokenDir + "/token",
			"--state-dir=" + stateDir,
			// An EnvoyFilter can select more pods and hosts than its policies do.
			"--unmatched=pass",
		},
		Env:            []corev1.EnvVar{{Name: "SHIELDMESH_OPERATOR_CA", Value: string(i.authority.CA())}},
		Ports:          []corev1.ContainerPort{{Name: "shieldmesh", ContainerPort: adminPort}},
		Resources:      i.cfg.FilterResources,
		StartupProbe:   probe("/readyz", 1, 600),
		ReadinessProbe: probe("/readyz", 10, 3),
		LivenessProbe:  probe("/healthz", 10, 6),
		VolumeMounts:   []corev1.VolumeMount{{Name: tokenVolume, MountPath: tokenDir, ReadOnly: true}, {Name: stateVolume, MountPath: stateDir}},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			RunAsUser:                new(int64(istioProxyID)),
			RunAsGroup:               new(int64(istioProxyID)),
			ReadOnlyRootFilesystem:   new(true),
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	sidecar.Env = append(sidecar.Env, i.cfg.FilterOTel...)
	fitMemory(&sidecar)
	return sidecar
}

// fitMemory has the filter collect garbage, and then refuse traffic, before it is killed.
// Scanning takes a few times what is buffered. The chart gives the shared filter the same shares.
func fitMemory(filter *corev1.Container) {
	if limit := filter.Resources.Limits.Memory().Value(); limit > 0 {
		filter.Args = append(filter.Args, fmt.Sprint("--max-buffered=", limit/8))
		filter.Env = append(filter.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: strconv.FormatInt(limit/8*7, 10)})
	}
}

// exposeProbes keeps Istio from capturing the admin port, where strict mTLS would refuse
// the kubelet. Istio's CNI plugin reads the annotation. So does its injector, but that
// has usually run before us, and has already written the arguments of istio-init.
func exposeProbes(pod *corev1.Pod) {
	const annotation = "traffic.sidecar.istio.io/excludeInboundPorts"
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotation, withAdminPort(pod.Annotations[annotation]))
	for _, container := range pod.Spec.InitContainers {
		if at := slices.Index(container.Args, "-d") + 1; container.Name == "istio-init" && at > 0 && at < len(container.Args) {
			container.Args[at] = withAdminPort(container.Args[at])
		}
	}
}

func withAdminPort(list string) string {
	ports := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
	if port := strconv.Itoa(adminPort); !slices.Contains(ports, port) {
		ports = append(ports, port)
	}
	return strings.Join(ports, ",")
}

// preserve keeps an update from changing what injection did: the label by which Istio
// attaches the filter, and the sidecar's image. Kubernetes lets nothing else of it change.
func preserve(pod, old *corev1.Pod) error {
	was, is := slices.IndexFunc(old.Spec.InitContainers, isSidecar), slices.IndexFunc(pod.Spec.InitContainers, isSidecar)
	if was < 0 {
		delete(pod.Labels, v1alpha1.InjectedLabel)
		return nil
	}
	if is >= 0 && pod.Spec.InitContainers[is].Image != old.Spec.InitContainers[was].Image {
		return errors.New("the image of the ShieldMesh sidecar cannot be changed: recreate the pod")
	}
	metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.InjectedLabel, "true")
	return nil
}
