import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Tests run the built package, as users do: its threads and child processes need plain JavaScript.
    server: { deps: { external: [/\/dist\//] } },
  },
});
