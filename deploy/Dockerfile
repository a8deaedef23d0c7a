# From the top of a checkout: docker build -f deploy/Dockerfile -t tickwell .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY console console
COPY schedules schedules
COPY runs runs
COPY templates templates
COPY static static
COPY docs docs
RUN python -m venv /opt/tickwell \
    && /opt/tickwell/bin/pip install --no-cache-dir --constraint constraints.txt '.[oracle,sqlserver]'

FROM python:3.11-slim-bookworm
RUN useradd --system --uid 10001 --home-dir /var/lib/tickwell tickwell \
    && install --directory --owner tickwell --mode 700 /var/lib/tickwell
COPY --from=build /opt/tickwell /opt/tickwell
ENV PATH=/opt/tickwell/bin:$PATH TICKWELL_HOME=/var/lib/tickwell
USER tickwell
VOLUME /var/lib/tickwell
EXPOSE 8000
ENTRYPOINT ["tickwell"]
CMD ["serve", "--host", "0.0.0.0"]
