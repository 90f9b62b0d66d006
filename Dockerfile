FROM node:22-bookworm-slim AS build
WORKDIR /build
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json vite.config.ts ./
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client procps tini \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/threadhand
COPY package.json LICENSE ./
COPY config config
COPY src/workspace/*.sh src/workspace/
COPY src/workspace/remote/*.sh src/workspace/remote/
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
# The link is for a bot without a config file, whose data goes to ./data.
RUN ln -s /opt/threadhand/dist/cli/main.js /usr/local/bin/threadhand \
  && install -d -o 1000 -g 1000 -m 700 /var/lib/threadhand /var/lib/threadhand/data \
  && mkdir /etc/threadhand \
  && ln -s /var/lib/threadhand/data /etc/threadhand/data

# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /etc/threadhand
VOLUME /var/lib/threadhand
EXPOSE 3000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
  CMD curl --fail --silent --noproxy '*' "http://127.0.0.1:${PORT:-3000}/healthz" || exit 1
# tini passes signals on to the bot alone, and reaps what its commands leave behind.
ENTRYPOINT ["tini", "--", "threadhand"]
CMD ["start"]
