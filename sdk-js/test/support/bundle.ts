import { fileURLToPath } from "node:url";
import { build } from "vite";

/** One file of browser code for `entry`, a path within the package, as an app's bundler would make it. */
export async function bundle(entry, { development = false } = {}) {
  const { output } = await build({
    configFile: false,
    logLevel: "silent",
    define: { "process.env.NODE_ENV": JSON.stringify(development ? "development" : "production") },
    build: {
      write: false,
      minify: !development,
      rolldownOptions: {
        input: fileURLToPath(new URL(`../../${entry}`, import.meta.url)),
        preserveEntrySignatures: "strict",
      },
    },
  });
  return output[0].code;
}
