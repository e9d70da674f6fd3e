# The engine's image, for compose.yaml. Build it from the root of the repository.
ARG BASE_IMAGE=debian:bookworm-slim
FROM ${BASE_IMAGE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates git openssh-client python3 python3-venv tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/drew \
    && mkdir -m 700 /run/drew
ENV PATH=/opt/drew/bin:$PATH LANG=C.UTF-8
COPY pyproject.toml /src/
RUN python -c "import tomllib; print(*tomllib.load(open('/src/pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
        | pip install --no-cache-dir --requirement /dev/stdin
COPY . /src
RUN pip install --no-cache-dir '/src[temporal]' && rm -rf /src
HEALTHCHECK --interval=15s --timeout=15s --start-period=10m CMD ["drew", "status", "--check"]
CMD ["drew", "engine"]
