# From the repository's root: docker build --file deploy/Dockerfile --tag sppd-sync:0.1.0 .

FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release && deploy/image-root target/release/sppd-sync /image

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["sppd-sync"]
CMD ["serve"]
