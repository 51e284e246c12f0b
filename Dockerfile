# docker build -t reconverge .
# docker run --rm --privileged -v "$PWD:/work" reconverge run ovs/restart
ARG GO_IMAGE=golang:1.26
ARG BASE_IMAGE=debian:13-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY . .
RUN make dist ARCHES="$(go env GOARCH)"

FROM ${BASE_IMAGE}
# More Debian packages, for the implementation under test: "ovn-central ovn-host".
ARG PACKAGES=
COPY --from=build /src/dist/*.deb /tmp/
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends /tmp/*.deb ${PACKAGES} && rm -rf /tmp/*.deb /var/lib/apt/lists/*
WORKDIR /work
ENTRYPOINT ["reconverge"]
CMD ["run"]
