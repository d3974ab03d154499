import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';

const source = join(import.meta.dirname, '../../ui/src');

// A page's stylesheet stays loaded, so it would restyle another page only for those who had visited both.
it('no two stylesheets define the same class', () => {
  const defined = readdirSync(source, { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.css'))
    .flatMap((file) => [...new Set(readFileSync(join(source, file), 'utf8').match(/^\.[\w-]+(?= \{|,$)/gm))]);
  expect(defined).toContain('.button');
  expect(defined.filter((name, at) => defined.indexOf(name) !== at)).toEqual([]);
});
