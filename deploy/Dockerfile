# The image of every marsql service. The build context is the repository's root.
FROM python:3.11-slim-bookworm AS base

FROM base AS build
ARG EXTRAS=""
WORKDIR /src
COPY . .
RUN set -- plugins/*/ && { [ -d "$1" ] || set --; } \
    && python -m venv --without-pip /opt/marsql \
    && python -m pip --python /opt/marsql/bin/python install \
        --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}" "$@"

FROM base
# A new volume takes the owner of the folder that it is mounted on, so init needs no root.
RUN groupadd --gid 10001 marsql \
    && useradd --uid 10001 --gid marsql --home-dir /var/lib/marsql --no-create-home marsql \
    && install --directory --owner marsql --group marsql /data /var/lib/marsql \
        /secrets/api-key /secrets/service-token /secrets/engine-key /secrets/grafana-password \
        /secrets/store-password /secrets/training-token
COPY --from=build /opt/marsql /opt/marsql
ENV PATH=/opt/marsql/bin:$PATH
USER 10001:10001
EXPOSE 8400
HEALTHCHECK --interval=10s --timeout=15s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:8400'); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
CMD ["marsql", "--help"]
