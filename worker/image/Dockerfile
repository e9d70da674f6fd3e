# The worker image holds tools and nothing of DREW's own. The entrypoint and the skills are mounted
# for each turn, so that an image built on this one keeps working when DREW is upgraded.
ARG BASE_IMAGE=debian:bookworm-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

# Debian's gh is too old for today's GitHub, and its Node is past its end of life.
FROM ${MICROMAMBA_IMAGE} AS tools
USER root
RUN micromamba create --yes --quiet --always-copy --prefix /opt/tools --channel conda-forge --override-channels \
        "gh>=2.82.1" "nodejs=24" \
    && rm -rf /opt/tools/conda-meta

FROM ${BASE_IMAGE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates curl git jq make procps python-is-python3 python3 python3-pip python3-venv \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir --no-deps --target /tmp/sdk claude-agent-sdk==0.2.205 \
    && install -D -m 755 /tmp/sdk/claude_agent_sdk/_bundled/claude /opt/claude/claude \
    && ln -s /opt/claude/claude /usr/local/bin/ \
    && rm -rf /tmp/sdk
COPY --from=tools /opt/tools /opt/tools
RUN ln -s /opt/tools/bin/gh /opt/tools/bin/node /opt/tools/bin/npm /opt/tools/bin/npx /usr/local/bin/ \
    && gh --version && npm --version && claude --version
