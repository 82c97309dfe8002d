# Any image whose `python` is 3.11 or later, with venv and pip.
ARG BASE=python:3.11-slim

FROM $BASE AS build
# For a package mirror. Neither reaches the final image.
ARG PIP_INDEX_URL
ARG PIP_CERT
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
RUN python -m venv --without-pip /opt/cleaner
COPY requirements/main.txt requirements/
# Only `cleaner demo` needs py-rattler, to download a control plane.
RUN grep -v '^py-rattler==' requirements/main.txt > locked.txt \
    && python -m pip --python /opt/cleaner/bin/python install --no-deps --only-binary :all: -r locked.txt
COPY pyproject.toml README.md LICENSE ./
COPY cleaner cleaner
RUN python -m pip --python /opt/cleaner/bin/python install --no-deps .

FROM $BASE
COPY --from=build /opt/cleaner /opt/cleaner
# Every run has threads of its own, and glibc would keep an arena of freed memory for each.
ENV PATH=/opt/cleaner/bin:$PATH HOME=/tmp MALLOC_ARENA_MAX=2
USER 65532:65532
ENTRYPOINT ["cleaner"]
CMD ["operator"]
