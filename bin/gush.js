#!/usr/bin/env node
import module from 'node:module';

// Node 22 and later can keep compiled code between runs. It must be on before the rest is loaded.
module.enableCompileCache?.();

const { main } = await import('../dist/cli/main.js');
await main(process.argv.slice(2));
