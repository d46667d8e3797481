package metrics

import "github.com/prometheus/client_golang/prometheus"

// Info publishes a gauge of 1 for each list of label values that read returns at a scrape.
func (m *Metrics) Info(name, help string, labels []string, read func() [][]string) {
	m.registry.MustRegister(info{prometheus.NewDesc(name, help, labels, nil), read})
}

type info struct {
	desc *prometheus.Desc
	read func() [][]string
}

func (i info) Describe(out chan<- *prometheus.Desc) { out <- i.desc }

func (i info) Collect(out chan<- prometheus.Metric) {
	for _, values := range i.read() {
		if metric, err := prometheus.NewConstMetric(i.desc, prometheus.GaugeValue, 1, values...); err == nil {
			out <- metric
		}
	}
}
