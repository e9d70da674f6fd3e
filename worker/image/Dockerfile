# The worker image holds tools and nothing of DREW's own. The entrypoint and the skills are mounted
# for each turn, so that an image built on this one keeps working when DREW is upgraded.
ARG BASE_IMAGE=debian:bookworm-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2

# /drew/tools is mounted into every turn, whatever its image, so it may need nothing but glibc 2.17.
FROM ${MICROMAMBA_IMAGE} AS tools
USER root
# Not --quiet, which also hides why it failed. Debian's gh is too old for today's GitHub.
RUN CONDA_OVERRIDE_GLIBC=2.17 micromamba create --yes --always-copy --prefix /drew/tools/env \
        --channel conda-forge --override-channels \
        "python=3.11" pip "gh>=2.82.1" "git>=2.39" git-lfs bash ca-certificates curl jq micromamba uv \
    && cd /drew/tools/env \
    && rm -rf conda-meta man share/doc share/info share/man lib/*.a \
    && mkdir ../bin \
    && for tool in bash curl gh git git-lfs jq micromamba python3 uv uvx; do ln -s ../env/bin/$tool ../bin/; done
# A copy changes the files' times, after which Python would compile its library again in every turn.
RUN /drew/tools/bin/python3 -m compileall -q -f -j 0 --invalidation-mode unchecked-hash -x '/tests?/|site-packages' \
        /drew/tools/env/lib/python3.11
# Debian's Node is past its end of life.
RUN micromamba create --yes --always-copy --prefix /opt/tools --channel conda-forge --override-channels "nodejs=24" \
    && rm -rf /opt/tools/conda-meta

FROM ${BASE_IMAGE}
# git would copy its sample hooks into every clone.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        ca-certificates curl g++ gcc git jq libc6-dev make patch pkg-config poppler-utils procps \
        python-is-python3 python3 python3-dev python3-pip python3-venv unzip xz-utils \
    && rm -rf /var/lib/apt/lists/* /usr/share/git-core/templates/hooks/*.sample
RUN pip install --no-cache-dir --no-deps --target /tmp/sdk claude-agent-sdk==0.2.205 \
    && install -D -m 755 /tmp/sdk/claude_agent_sdk/_bundled/claude /drew/tools/bin/claude \
    && rm -rf /tmp/sdk
COPY --from=tools /opt/tools /opt/tools
COPY --from=tools /drew/tools /drew/tools
# only-git goes first on the PATH of an image whose git is too old.
RUN mkdir /drew/tools/only-git && ln -s ../bin/git ../bin/git-lfs /drew/tools/only-git/ \
    && for tool in claude gh git-lfs micromamba uv uvx; do ln -sf /drew/tools/bin/$tool /usr/local/bin/; done \
    && ln -s /opt/tools/bin/node /opt/tools/bin/npm /opt/tools/bin/npx /usr/local/bin/ \
    && for tool in /drew/tools/bin/* npm cc c++; do $tool --version || exit; done
