# The example service, scraped by Parca while it pushes to Pyroscope: "docker compose up", then open
# http://localhost:7070 and http://localhost:4040. Change the token here and in parca.yaml.
# The tests check this file with "docker compose config". They have no engine to run it.
name: stackbeat-scraping
services:
  shop:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    init: true # A container's first process would ignore SIGTERM.
    cpus: 0.5
    environment:
      STACKBEAT_PROGRAMS: shop_service
      STACKBEAT_LISTEN: ":6060"
      STACKBEAT_LISTEN_TOKEN: change-me
      STACKBEAT_ENDPOINT: http://pyroscope:4040
      STACKBEAT_SERVICE: shop
    depends_on: [pyroscope]

  pyroscope:
    image: grafana/pyroscope:2.2.1
    ports: ["127.0.0.1:4040:4040"]

  parca:
    image: ghcr.io/parca-dev/parca:v0.28.0
    command: ["/parca", "--config-path=/etc/parca.yaml"]
    ports: ["127.0.0.1:7070:7070"]
    volumes:
      - ./parca.yaml:/etc/parca.yaml:ro
