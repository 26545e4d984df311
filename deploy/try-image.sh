#!/bin/sh
# Builds the image on a Debian base that is made here, so that no image registry is needed. Then
# crawls the demo site in it, with no network but loopback. Needs root, mmdebstrap and buildah.
# Usage: deploy/try-image.sh [OPTION OF `buildah build`]...
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
container=
trap 'rm -r "$scratch"; [ -z "$container" ] || buildah rm "$container" >/dev/null' EXIT

mmdebstrap --variant=minbase --include=python3-venv,ca-certificates bookworm "$scratch/base.tar"
container=$(buildah from scratch)
buildah add --quiet "$container" "$scratch/base.tar" /
buildah commit --quiet --rm "$container" localhost/crawl-base
container=
buildah build --pull-never --network host --build-arg BASE=localhost/crawl-base \
    --file deploy/Dockerfile --tag localhost/crawl-assets "$@" .

container=$(buildah from --pull-never localhost/crawl-assets)
buildah copy --quiet --chown crawl "$container" examples/demo /home/crawl/demo
buildah run --network none --cap-drop all "$container" sh -euxc '
    [ "$(id -u)" != 0 ]
    python /home/crawl/demo/run.py --serve &
    crawl doctor
    crawl run /home/crawl/demo/job.yaml
    crawl sql "SELECT count(*) AS products FROM demo.product_current" | grep -x " *6"
'
echo "The image localhost/crawl-assets works."
