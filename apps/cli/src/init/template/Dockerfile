# The full image has git, which a dependency on a git URL needs.
FROM node:24 AS build
WORKDIR /app
COPY . .
RUN npm ci
RUN npm run build && npm prune --omit=dev

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json package.json
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
# A number, so that the kubelet can tell that it is not root.
USER 1000
# The Deployment from `kubeactor manifests` adds the flags.
ENTRYPOINT ["node", "dist/main.js"]
