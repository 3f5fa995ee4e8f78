package metrics

import "github.com/prometheus/client_golang/prometheus"

// A Figure is a metric whose value is read at each scrape.
type Figure struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) Figure {
	return Figure{prometheus.NewDesc("sekali_"+name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) Figure {
	return Figure{gauge(name, help, labels...).desc, prometheus.CounterValue}
}

// The figures.
var (
	DatabaseUp        = gauge("database_up", "1 if the database could be read for this scrape.")
	DatabaseSize      = gauge("database_size_bytes", "Size of the database, without its write-ahead log.")
	LogSize           = gauge("database_wal_size_bytes", "Size of SQLite's write-ahead log.")
	FreeDisk          = gauge("disk_free_bytes", "Space left on the disk that holds the SQLite file.")
	Exceptions        = gauge("exceptions_open", "Open exceptions.", "merchant", "kind")
	Unconfirmed       = gauge("callbacks_unconfirmed", "Held callbacks that wait for the provider's status API.", "source")
	LastCallback      = gauge("last_callback_timestamp_seconds", "When the last authentic callback came.", "source")
	Backlog           = gauge("delivery_backlog", "Events that a destination is still owed.", "destination")
	BacklogAge        = gauge("delivery_oldest_age_seconds", "Age of the oldest event that a destination is owed, or 0.", "destination")
	DestinationUp     = gauge("destination_up", "0 while a destination is down or paused.", "destination")
	Lookups           = counter("lookups_total", "Questions to a provider's status API, by how they ended.", "source", "result")
	Refusals          = counter("api_refusals_total", "API requests answered 409 or 422.", "status")
	CertificateExpiry = gauge("certificate_expiry_timestamp_seconds", "When the certificate in cert_file ends.")
)

// A Report takes one value of a figure, with its labels in order.
type Report func(figure Figure, value float64, labels ...string)

type reader func(Report)

// Describe names nothing, which lets the figures vary with the configuration.
func (reader) Describe(chan<- *prometheus.Desc) {}

func (read reader) Collect(into chan<- prometheus.Metric) {
	read(func(figure Figure, value float64, labels ...string) {
		into <- prometheus.MustNewConstMetric(figure.desc, figure.kind, value, labels...)
	})
}
