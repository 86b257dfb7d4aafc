# From the repository's root: docker build -f deploy/Dockerfile -t retinode .
FROM python:3.14-slim-bookworm

# Fonts for names in any script on the PDF, and pg_dump for `retinode backup`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-noto-cjk fonts-noto-core postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 --home-dir /var/lib/retinode retinode \
    && install --directory --owner retinode --mode 700 /var/lib/retinode

# uv, unlike pip, leaves out the one library that would need a compiler.
RUN --mount=target=/src cd /src \
    && pip install --no-cache-dir --constraint requirements.lock uv \
    && uv pip install --no-cache --system --constraints requirements.lock ".[postgresql]" \
    && pip uninstall --yes uv

USER 10001
# Mount the configuration as /etc/retinode/retinode.toml.
WORKDIR /etc/retinode
ENV RETINODE_DATA_DIR=/var/lib/retinode
VOLUME /var/lib/retinode
EXPOSE 11112 8080
ENTRYPOINT ["retinode"]
CMD ["serve"]
