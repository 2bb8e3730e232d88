# The example service. From the top of the checkout: docker build -f deploy/Dockerfile -t shop .
# The tests check this file with BuildKit's parser and linter. They do not build it.

FROM debian:12-slim AS build
WORKDIR /src
COPY scripts/install-packages scripts/
RUN scripts/install-packages build
COPY . .
RUN cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF -DSTACKBEAT_SELF_CONTAINED=ON \
      -DCMAKE_INSTALL_PREFIX=/opt/stackbeat -DCMAKE_INSTALL_LIBDIR=lib \
    && cmake --build build && cmake --install build --strip

FROM debian:12-slim AS example
# libcurl pushes the profiles, and libdw reads source lines.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libcurl4 libdw1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/stackbeat /usr/local
COPY --from=build /src/build/examples/shop_service /usr/local/bin/
RUN ldconfig
USER 65534
# Not a health check or a shell, should those come to inherit a preload.
ENV STACKBEAT_PROGRAMS=shop_service
# For "docker exec CONTAINER stackbeat top 1".
ENV STACKBEAT_LISTEN=local
CMD ["shop_service"]
