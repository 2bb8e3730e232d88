# Takes OTLP profiles and forwards them. Needs --feature-gates=service.profilesSupport.
# The tests run a real Collector with this file.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:GRPC_LISTEN_ADDRESS:-localhost:4317}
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
