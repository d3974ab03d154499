import { hash, randomInt } from 'node:crypto';

/** It fixes the choices, but not the timing, so two runs with one seed are alike and not the same. */
export const SEED = process.env.SEED ?? String(randomInt(1e9));

/** A number from 0 up to 1 that depends only on the seed and on `about`. */
export const chance = (...about) => hash('sha256', JSON.stringify([SEED, about]), 'buffer').readUInt32BE() / 2 ** 32;

export const between = (least, most, ...about) => least + (most - least) * chance(...about);

export const oneOf = (choices, ...about) => choices[Math.floor(choices.length * chance(...about))];
