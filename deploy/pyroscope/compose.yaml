# The example service, Pyroscope and Grafana: "docker compose up", then open
# http://localhost:3000/explore. The first profiles show after about two minutes.
# The tests check this file with "docker compose config". They have no engine to run it.
name: stackbeat-pyroscope
services:
  shop:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    init: true # A container's first process would ignore SIGTERM.
    cpus: 0.5
    environment:
      STACKBEAT_PROGRAMS: shop_service
      STACKBEAT_ENDPOINT: http://pyroscope:4040
      STACKBEAT_SERVICE: shop
      STACKBEAT_FLUSH_ON_SIGNAL: "on"
    depends_on: [pyroscope]

  pyroscope:
    image: grafana/pyroscope:2.2.1
    ports: ["127.0.0.1:4040:4040"]

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment: # No login: this is for trying it on your own machine.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Admin
    volumes:
      - ./datasource.yaml:/etc/grafana/provisioning/datasources/pyroscope.yaml:ro
