# Sample Prometheus rules for a scrape job named sekali. Suit the thresholds to the shop's traffic.
groups:
  - name: sekali
    rules:
      - alert: SekaliDown
        expr: up{job="sekali"} == 0 or sekali_database_up == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "sekali or its database does not answer; providers retry only for a while."}
      - alert: SekaliCannotStore
        expr: increase(sekali_callbacks_unavailable_total[5m]) > 0
        labels: {severity: page}
        annotations: {summary: "Callbacks to {{ $labels.source }} are answered 503: check the disk and the log."}
      - alert: SekaliOnlyRejects
        expr: >
          sum by (source) (increase(sekali_callbacks_total{outcome="rejected"}[30m])) > 2
          and sum by (source) (increase(sekali_callbacks_total{outcome!="rejected"}[30m])) == 0
        for: 10m
        labels: {severity: page}
        annotations: {summary: "Every callback to {{ $labels.source }} is rejected: was its key changed?"}
      - alert: SekaliDeliveriesLate
        expr: sekali_delivery_oldest_age_seconds > 900
        for: 5m
        labels: {severity: page}
        annotations: {summary: "{{ $labels.destination }} has not taken an event for a quarter of an hour."}
      - alert: SekaliLowDisk
        expr: sekali_disk_free_bytes < 1e9 or predict_linear(sekali_disk_free_bytes[6h], 86400) < 0
        for: 15m
        labels: {severity: page}
        annotations: {summary: "The database's disk is nearly full, or will be within a day."}
      - alert: SekaliUnconfirmed
        expr: min_over_time(sekali_callbacks_unconfirmed[15m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "Callbacks to {{ $labels.source }} keep waiting for its status API."}
      - alert: SekaliOpenExceptions
        expr: sekali_exceptions_open > 0
        for: 1h
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.merchant }} has open {{ $labels.kind }} exceptions."}
      - alert: SekaliSilentSource
        expr: time() - sekali_last_callback_timestamp_seconds > 86400
        labels: {severity: ticket}
        annotations: {summary: "{{ $labels.source }} has sent nothing for a day."}
      - alert: SekaliSlowReplies
        expr: histogram_quantile(0.99, sum by (le) (rate(sekali_callback_reply_seconds_bucket[10m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Replies to providers take over a second."}
      - alert: SekaliShopContradictsItself
        expr: increase(sekali_api_refusals_total{status="422"}[1h]) > 5
        labels: {severity: ticket}
        annotations: {summary: "The shop reuses references or idempotency keys with other contents."}
      - alert: SekaliCertificateEnds
        expr: sekali_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: ticket}
        annotations: {summary: "The HTTPS certificate ends within two weeks: renew it and reload."}
