# From the repository's root: docker build --file deploy/Dockerfile --tag rembric .

FROM python:3.13-slim-trixie AS build
COPY . /source
RUN python -m venv /opt/rembric \
    && /opt/rembric/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.13-slim-trixie
# Backups of PostgreSQL need its client programs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home rembric \
    && install -d -o rembric -g rembric -m 0700 /data
COPY --from=build /opt/rembric /opt/rembric
ENV PATH=/opt/rembric/bin:$PATH \
    REMBRIC_DATA_DIR=/data \
    REMBRIC_HOST=0.0.0.0 \
    REMBRIC_PORT=8787
USER 10001

# The model goes into the image, so that a container never needs the network. The data folder
# is a scratch one, since a secret key must not.
RUN REMBRIC_DATA_DIR=/tmp/build rembric manage shell --no-imports --command \
    "from memories.search.embedding import load; s = load(); assert s.state == 'ready', s.detail" \
    && rm -rf /tmp/build

VOLUME /data
EXPOSE 8787
HEALTHCHECK --interval=30s --timeout=15s --start-period=2m CMD ["python", "-I", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['REMBRIC_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["rembric"]
CMD ["serve"]
