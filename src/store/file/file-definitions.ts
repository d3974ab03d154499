import { z } from 'zod';
import { Turns } from '../../base/turns.ts';
import type { DefinitionStore, Head, HeadListener, StoredVersion, VersionStamp } from '../definition-store.ts';
import { type Records, readFolder, recordName, visitFolder } from './records.ts';

const segment = z.union([z.object({ literal: z.string() }), z.object({ parameter: z.string() })]);
const stampSchema = z.object({ version: z.int().min(1), author: z.string().nullable(), savedAt: z.string() });
const versionSchema = stampSchema.extend({
  name: z.string(),
  source: z.string(),
  access: z.enum(['authenticated', 'anonymous', 'internal']),
  description: z.string().optional(),
  route: z.object({ method: z.string(), path: z.string(), segments: z.array(segment) }).optional(),
});
const headSchema = versionSchema.extend({ state: z.enum(['registered', 'deleted', 'file']) });

/** `definitions/NAME` holds the head. A save first moves the version that it replaces to `history/NAME/VERSION`. */
export class FileDefinitions implements DefinitionStore {
  readonly #records: Records;
  readonly #heads: Map<string, Head>;
  readonly #turns = new Turns();
  #listener: HeadListener | undefined;

  private constructor(records: Records, heads: Map<string, Head>) {
    this.#records = records;
    this.#heads = heads;
  }

  static async open(records: Records): Promise<FileDefinitions> {
    const heads = await readFolder(records, 'definitions', headSchema);
    for (const [name, head] of heads) {
      if (recordName(head.name) !== name) throw records.damaged(`definitions/${name}`, 'holds another workflow');
    }
    await visitFolder(records, 'history', (name) => checkHistory(records, name, heads.get(name)));
    return new FileDefinitions(records, new Map([...heads.values()].map((head) => [head.name, head])));
  }

  heads(): Head[] {
    return [...this.#heads.values()];
  }

  async follow(listener: HeadListener): Promise<void> {
    this.#listener = listener;
    listener(this.heads(), true);
  }

  change(decide: () => Head | undefined): Promise<void> {
    return this.#turns.take('change', async () => {
      const head = decide();
      if (!head) return;
      const previous = this.#heads.get(head.name);
      if (previous && previous.version !== head.version) {
        await this.#records.write(historyPath(previous.name, previous.version), versionSchema.parse(previous));
      }
      await this.#records.write(`definitions/${recordName(head.name)}`, head);
      this.#heads.set(head.name, head);
      this.#listener?.([head], false);
    });
  }

  async read(name: string, version: number): Promise<StoredVersion | undefined> {
    const head = this.#heads.get(name);
    if (!head || version > head.version) return undefined;
    if (version === head.version) return versionSchema.parse(head);
    return this.#records.read(historyPath(name, version), versionSchema);
  }

  async versions(name: string): Promise<VersionStamp[]> {
    const head = this.#heads.get(name);
    if (!head) return [];
    const earlier = await readFolder(this.#records, `history/${recordName(name)}`, stampSchema);
    // A crash in the middle of a save leaves the head in the history too.
    const stamps = [...earlier.values()].filter(({ version }) => version < head.version);
    return [stampSchema.parse(head), ...stamps.sort((a, b) => b.version - a.version)];
  }
}

/** A gap is allowed, so that an operator with no backup can give up on one damaged version. */
async function checkHistory(records: Records, folder: string, head: Head | undefined): Promise<void> {
  const headPath = `definitions/${folder}`;
  // Under a head that is missing or behind, saves would give out numbers again and overwrite their history.
  if (!head) throw records.damaged(headPath, `is missing, though history/${folder} is there`);
  for (const file of await records.list(`history/${folder}`)) {
    const path = `history/${folder}/${file}`;
    const stored = await records.read(path, versionSchema);
    if (!stored) continue;
    if (historyPath(stored.name, stored.version) !== path) throw records.damaged(path, 'holds another version');
    if (stored.version > head.version) throw records.damaged(headPath, `is older than ${path}`);
  }
}

function historyPath(name: string, version: number): string {
  return `history/${recordName(name)}/${version}`;
}
