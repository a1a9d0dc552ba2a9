# From the root of the checkout: docker build --file deploy/Dockerfile --tag mottle .

FROM python:3.11-bookworm AS build
# The package's extras, with commas between.
ARG EXTRAS=""
WORKDIR /src
COPY . /src
RUN python -m venv /opt/mottle \
 && /opt/mottle/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim-bookworm
COPY --from=build /opt/mottle /opt/mottle
# With USER set, libraries that ask for the user's name work under any user id.
ENV PATH=/opt/mottle/bin:$PATH HOME=/tmp USER=mottle
USER 65532:65532
WORKDIR /tmp
EXPOSE 50051 9090
ENTRYPOINT ["mottle"]
CMD ["--help"]
