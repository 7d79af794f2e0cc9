# The web app and the HTTP API, for a team. Build it from the root of a clone:
#     docker build --file ops/container/Dockerfile --tag sayso .
FROM python:3.13-slim
COPY pyproject.toml README.md /source/
COPY adapters /source/adapters
COPY engine /source/engine
COPY migrations /source/migrations
COPY ops /source/ops
RUN pip install --no-cache-dir --constraint /source/ops/constraints.txt '/source[notify,oidc,postgres]' \
    && rm -r /source \
    && useradd --create-home --uid 1000 sayso \
    && install --directory --owner sayso --mode 700 /state
USER sayso
# The server's own key and its access tokens are kept here, so this must be a volume that lasts.
ENV SAYSO_HOME=/state SAYSO_HOST_NAME=hub
VOLUME /state
EXPOSE 7297
HEALTHCHECK CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:7297/health', timeout=5)"]
# Something in front of the container must end TLS.
CMD ["sayso", "serve", "--host", "0.0.0.0", "--allow-plain-http"]
