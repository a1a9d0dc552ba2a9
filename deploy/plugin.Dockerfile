# A worker's image with one more plugin, from the folder that holds the plugin's pyproject.toml:
# docker build --file deploy/plugin.Dockerfile --build-arg BASE=mottle --tag my-worker FOLDER

ARG BASE=mottle
FROM $BASE AS base

FROM python:3.11-bookworm AS build
COPY --from=base /opt/mottle /opt/mottle
WORKDIR /src
COPY . /src
# The plugin may add libraries but change none, so that every pool gives the same results.
RUN /opt/mottle/bin/pip list --format freeze > /installed.txt \
 && /opt/mottle/bin/pip install --no-cache-dir --constraint /installed.txt --prefix /added .

FROM base
COPY --from=build /added /opt/mottle
