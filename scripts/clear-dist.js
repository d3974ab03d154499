// Part of the build. tsc keeps the output of a file that was moved or deleted, and that would be published.
import { rmSync } from 'node:fs';

rmSync(new URL('../dist', import.meta.url), { recursive: true, force: true });
