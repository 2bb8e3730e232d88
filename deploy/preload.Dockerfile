# Puts stackbeat into an image that you already have. From the top of the checkout:
#   scripts/release
#   docker build -f deploy/preload.Dockerfile --build-arg IMAGE=shop:1.4.2 -t shop:profiled .
#   docker build -f deploy/preload.Dockerfile --target library -t stackbeat .   (for an init container)
# For Alpine, add --build-arg FLAVOUR=x86_64-musl.
# The tests check this file with BuildKit's parser and linter. They do not build it.
ARG IMAGE=debian:12-slim

# Copies stackbeat to the volume at /stackbeat, and ends.
FROM busybox:1.36 AS library
ARG FLAVOUR=x86_64-glibc
COPY dist/stackbeat-*-linux-${FLAVOUR}/ /opt/stackbeat/
USER 65534
CMD ["cp", "-R", "/opt/stackbeat/bin", "/opt/stackbeat/lib", "/stackbeat/"]

# It stands by for "stackbeat top" and "record" until STACKBEAT_OUTPUT or STACKBEAT_ENDPOINT is set.
# To push, the image needs libcurl; for source lines, libdw.
FROM ${IMAGE} AS profiled
COPY --from=library /opt/stackbeat /opt/stackbeat
ENV LD_PRELOAD=/opt/stackbeat/lib/libstackbeat.so.1${LD_PRELOAD:+:$LD_PRELOAD}
ENV STACKBEAT_LISTEN=local
