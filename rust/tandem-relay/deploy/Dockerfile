# From the checkout's root: docker build -f rust/tandem-relay/deploy/Dockerfile -t tandem-relay .
FROM rust:1.94-slim-bookworm AS build
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY rust rust
RUN cargo build --release --locked --package tandem-relay

FROM debian:bookworm-slim
COPY --from=build /source/target/release/tandem-relay /usr/local/bin/
USER 65534:65534
EXPOSE 7780/udp 7781/tcp
HEALTHCHECK CMD ["tandem-relay", "--check", "127.0.0.1"]
ENTRYPOINT ["tandem-relay"]
