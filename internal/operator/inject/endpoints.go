package inject

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/shieldmesh/shieldmesh/internal/endpoint"
)

const endpointsVolume = "shieldmesh-endpoints"

// declareEndpoints tells a pod's sidecar of the model endpoints. The kubelet mounts
// their credentials from Secrets of the pod's own namespace, so the operator reads
// none. They are optional, as most namespaces use few endpoints.
func declareEndpoints(pod *corev1.Pod, sidecar *corev1.Container, specs []endpoint.Spec) error {
	if len(specs) == 0 {
		return nil
	}
	declarations, err := endpoint.Format(specs)
	if err != nil {
		return err
	}
	sidecar.Env = append(sidecar.Env, corev1.EnvVar{Name: endpoint.Variable, Value: string(declarations)})
	var sources []corev1.VolumeProjection
	for i := range specs {
		if secret := specs[i].Credential.Secret; secret.Name != "" {
			sources = append(sources, corev1.VolumeProjection{Secret: &corev1.SecretProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: secret.Name},
				Items:                []corev1.KeyToPath{{Key: secret.Key, Path: specs[i].Name}},
				Optional:             new(true),
			}})
		}
	}
	if len(sources) > 0 {
		volume := corev1.Volume{Name: endpointsVolume, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{Sources: sources}}}
		pod.Spec.Volumes = put(pod.Spec.Volumes, volume, func(v corev1.Volume) string { return v.Name })
		sidecar.VolumeMounts = append(sidecar.VolumeMounts, corev1.VolumeMount{Name: endpointsVolume, MountPath: endpoint.SecretDir, ReadOnly: true})
	}
	return nil
}
