# Needs --feature-gates=service.profilesSupport.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:LISTEN_ADDRESS}
exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}
service:
  telemetry:
    metrics:
      level: none
  pipelines:
    profiles:
      receivers: [otlp]
      exporters: [otlp_http]
