# The example service, an OpenTelemetry Collector, and Pyroscope behind it: "docker compose up", then
# open http://localhost:4040. The first profiles show after about two minutes.
# The tests check this file with "docker compose config". They have no engine to run it.
name: stackbeat-collector
services:
  shop:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    init: true # A container's first process would ignore SIGTERM.
    cpus: 0.5
    environment:
      STACKBEAT_PROGRAMS: shop_service
      STACKBEAT_PROTOCOL: otlp
      STACKBEAT_FLUSH_ON_SIGNAL: "on"
      OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
      OTEL_SERVICE_NAME: shop
    depends_on: [collector]

  collector:
    image: otel/opentelemetry-collector:0.165.0
    command: ["--feature-gates=service.profilesSupport", "--config=/etc/otelcol/config.yaml"]
    environment:
      LISTEN_ADDRESS: collector:4318
      GRPC_LISTEN_ADDRESS: collector:4317
      BACKEND_URL: http://pyroscope:4040
    volumes:
      - ./config.yaml:/etc/otelcol/config.yaml:ro
    depends_on: [pyroscope]

  pyroscope:
    image: grafana/pyroscope:2.2.1
    ports: ["127.0.0.1:4040:4040"]
