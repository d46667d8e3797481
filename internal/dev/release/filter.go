package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/shieldmesh/shieldmesh/internal/bundle"
)

// Filter is how the filter of a pod runs on loopback.
type Filter struct {
	// Flags and Env are the container's, with its volumes in local directories.
	// The addresses on which it listens are left to the caller.
	Flags, Env []string
	// Listen is the address that the container would listen on for Envoy.
	Listen string
	// Client is how the filter reaches the operator, for a stand-in.
	Client bundle.ClientConfig
}

// FilterOf prepares the volumes of a pod's filter, which is its sidecar or else its
// only container. In place of the operator's Service, it will poll this replica.
func (r *Replica) FilterOf(ctx context.Context, pod *corev1.Pod) (*Filter, error) {
	container := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)[0]
	var mounts []string
	for _, mount := range container.VolumeMounts {
		dir, err := r.release.mount(ctx, pod, mount.Name)
		if err != nil {
			return nil, fmt.Errorf("volume %s of pod %s: %w", mount.Name, pod.Name, err)
		}
		mounts = append(mounts, mount.MountPath, dir)
	}
	f, local := &Filter{}, strings.NewReplacer(mounts...)
	for _, variable := range container.Env {
		f.Env = append(f.Env, variable.Name+"="+variable.Value)
		if variable.Name == "SHIELDMESH_OPERATOR_CA" {
			f.Client.CA = func() ([]byte, error) { return []byte(variable.Value), nil }
		}
	}
	for _, arg := range container.Args {
		flag, value, _ := strings.Cut(local.Replace(arg), "=")
		switch flag {
		case "--listen":
			f.Listen = value
			continue
		case "--admin":
			continue
		case "--operator":
			value, f.Client.URL = r.BundleURL, r.BundleURL
		case "--operator-ca":
			f.Client.CA = func() ([]byte, error) { return os.ReadFile(value) }
		case "--token-file":
			f.Client.TokenFile = value
		}
		f.Flags = append(f.Flags, flag+"="+value)
	}
	if f.Client.URL == "" {
		return nil, fmt.Errorf("pod %s has no filter", pod.Name)
	}
	return f, nil
}

// mount returns a directory with the files of a projected or empty volume.
func (r *Release) mount(ctx context.Context, pod *corev1.Pod, name string) (string, error) {
	at := slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	if at < 0 {
		return "", errors.New("there is no such volume")
	}
	dir, err := os.MkdirTemp(r.dir, name)
	if err != nil || pod.Spec.Volumes[at].Projected == nil {
		return dir, err
	}
	files := map[string]string{}
	for _, source := range pod.Spec.Volumes[at].Projected.Sources {
		if token := source.ServiceAccountToken; token != nil {
			files[token.Path], err = r.Token(ctx, pod.Namespace, pod.Spec.ServiceAccountName, pod.Name, token.Audience)
		} else if source.ConfigMap != nil {
			var config corev1.ConfigMap
			err = r.Client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.ConfigMap.Name}, &config)
			maps.Copy(files, config.Data)
		}
		if err != nil {
			return "", err
		}
	}
	for path, content := range files {
		if err := os.WriteFile(filepath.Join(dir, path), []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	return dir, nil
}
