# The images of docker-compose.yml. The context is the repository's root.
FROM rust:1-trixie AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:trixie-slim AS server
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system patchbench \
    && install -d -o patchbench -m 700 /var/lib/patchbench /run/patchbench
COPY --from=build /src/target/release/server /usr/local/bin/
USER patchbench
ENV PATCHBENCH_DATA=/var/lib/patchbench
EXPOSE 8080
CMD ["server", "serve", "--listen", "0.0.0.0:8080"]

# The agent stays root so that it can run builds and PostgreSQL as another user than itself.
FROM debian:trixie-slim AS agent
RUN apt-get update \
    && apt-get install -y --no-install-recommends \
        bison bubblewrap bzip2 ca-certificates flex gcc git libc6-dev linux-perf lld make perl xz-utils \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /src/target/release/agent /usr/local/bin/
ENV PATCHBENCH_CACHE=/var/cache/patchbench
CMD ["agent", "work"]
