ARG BASE=python:3.12-slim

FROM ${BASE} AS build
# "[semantic]" adds search by meaning.
ARG EXTRAS=""
WORKDIR /src
COPY pyproject.toml README.md LICENSE ./
COPY prompts prompts
COPY skills skills
COPY server server
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir ".${EXTRAS}" \
    && /opt/venv/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
LABEL org.opencontainers.image.title="session-recall" \
      org.opencontainers.image.description="Lets any assistant recall your past conversations with any assistant." \
      org.opencontainers.image.licenses="MIT"
COPY --from=build /opt/venv /opt/venv
COPY scripts/healthcheck.py /opt/healthcheck.py
# A new volume takes this mode, so that any --user can keep its archive there. The files are private.
RUN install -d -m 1777 /data && install -d -m 755 /history && chmod 644 /opt/healthcheck.py
# Agents' folders are mounted under /history by the names that they have in a home, and so are found.
ENV PATH=/opt/venv/bin:$PATH HOME=/history SESSION_RECALL_HOME=/data HF_HOME=/data/models
USER 10001:10001
VOLUME /data
EXPOSE 8765
HEALTHCHECK --interval=30s --timeout=10s --start-period=20s CMD ["python3", "/opt/healthcheck.py"]
ENTRYPOINT ["session-recall"]
CMD ["serve"]
