# One image for every role. From the project's folder: docker build -f deploy/Dockerfile .
# Any image with Python 3.11 or later, its venv module and useradd will do.
ARG BASE=python:3.11-slim
FROM $BASE AS build
RUN python3 -m venv /opt/crawl
COPY requirements.lock pyproject.toml README.md dagster.yaml /source/
COPY deploy/dagster.yaml /source/deploy/
COPY crawl_assets /source/crawl_assets
RUN /opt/crawl/bin/pip install --no-cache-dir -c /source/requirements.lock \
    "/source[fleet,gcs,github,kubernetes]"

FROM $BASE
RUN useradd --uid 10001 --create-home crawl && install -d -o crawl /data
COPY --from=build /opt/crawl /opt/crawl
ENV PATH=/opt/crawl/bin:$PATH CRAWL_HOME=/data
USER 10001
WORKDIR /data
# No ENTRYPOINT, since Dagster's chart and its launcher give whole commands as arguments.
CMD ["crawl", "--help"]
