import { defineConfig } from "vitest/config";

const shared = {
  setupFiles: ["tooling/testing/setup.ts"],
  // No test measures time. This only ends one that hangs.
  testTimeout: 300_000,
  hookTimeout: 120_000,
};
const NEEDS_SERVICE = "{packages,apps}/*/src/**/*.service.test.ts";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: "unit",
          include: ["{packages,apps,tooling}/*/src/**/*.test.ts"],
          exclude: [NEEDS_SERVICE],
        },
      },
      { test: { ...shared, name: "services", include: [NEEDS_SERVICE] } },
    ],
  },
});
