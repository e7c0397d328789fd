# Only pnpm reads this. esbuild works without its install script, and pnpm wants to be told so.
allowBuilds:
  esbuild: false
