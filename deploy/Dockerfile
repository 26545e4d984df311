# One image for both roles. From the project's folder: docker build -f deploy/Dockerfile .
FROM python:3.11-slim AS build
RUN python -m venv /opt/crawl
COPY requirements.lock pyproject.toml README.md dagster.yaml /source/
COPY deploy/dagster.yaml /source/deploy/
COPY crawl_assets /source/crawl_assets
RUN /opt/crawl/bin/pip install --no-cache-dir -c /source/requirements.lock "/source[fleet,gcs,github]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home crawl && install -d -o crawl /data
COPY --from=build /opt/crawl /opt/crawl
ENV PATH=/opt/crawl/bin:$PATH CRAWL_HOME=/data
USER 10001
WORKDIR /data
ENTRYPOINT ["crawl"]
CMD ["--help"]
