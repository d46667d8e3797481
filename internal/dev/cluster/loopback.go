package cluster

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// KubeconfigOf returns the path of a kubeconfig that has only the rights of a
// service account, which must exist.
func (c *Cluster) KubeconfigOf(ctx context.Context, namespace, serviceAccount string) (string, error) {
	token, err := c.Token(ctx, namespace, serviceAccount, "")
	if err != nil {
		return "", err
	}
	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		return "", err
	}
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token}
	path := filepath.Join(c.dir, namespace+"."+serviceAccount+".kubeconfig")
	return path, clientcmd.WriteToFile(*config, path)
}

// RouteWebhooks does the network's part: it sends the chart's webhooks to an
// operator's loopback address. That drops their caBundle, which the operator restores.
func (c *Cluster) RouteWebhooks(ctx context.Context, address string) error {
	for _, kind := range []string{"validatingwebhookconfiguration", "mutatingwebhookconfiguration"} {
		paths, err := c.Kubectl(ctx, "", "get", kind, "shieldmesh", "--output=jsonpath={.webhooks[*].clientConfig.service.path}")
		if err != nil {
			return err
		}
		var steps []string
		for i, path := range strings.Fields(paths) {
			steps = append(steps, fmt.Sprintf(`{"op": "replace", "path": "/webhooks/%d/clientConfig", "value": {"url": "https://%s%s"}}`, i, address, path))
		}
		if _, err := c.Kubectl(ctx, "", "patch", kind, "shieldmesh", "--type=json", "--patch=["+strings.Join(steps, ",")+"]"); err != nil {
			return err
		}
	}
	return nil
}
