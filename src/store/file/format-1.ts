import { z } from 'zod';
import { endingColumns, newRunColumns } from '../runs/run-rows.ts';
import type { RunEnding } from '../runs/run-store.ts';
import { toColumn } from '../sql/sql.ts';
import { keyHash } from '../sql/sql-state.ts';
import type { TableRow } from '../sql/table-rows.ts';
import { type Records, readFolder } from './records.ts';

/** What format 1 kept as one JSON file a record, and format 2 keeps in its database. */
export const FORMAT_1_FOLDERS = ['runs', 'state'];

const stateSchema = z.object({ key: z.string(), value: z.string(), expiresAt: z.number().optional() });

const endingSchema = z.looseObject({
  error: z.looseObject({ code: z.string() }).optional(),
  uncertain: z.array(z.string()).optional(),
  compensations: z.array(z.looseObject({ state: z.string() })).optional(),
});

const runSchema = z
  .object({
    run: z.object({
      id: z.uuid(),
      workflow: z.string(),
      version: z.int(),
      caller: z.string().nullable(),
      owner: z.string(),
      lane: z.string(),
      state: z.enum(['queued', 'running', 'completed', 'failed', 'cancelled', 'interrupted']),
      attempt: z.int(),
      startedAt: z.number(),
      // Checked, but not rebuilt, so that its members keep their order.
      ending: z.custom<RunEnding>((ending) => endingSchema.safeParse(ending).success).optional(),
    }),
    endedAt: z.number().optional(),
    input: z.string().optional(),
    result: z.string().optional(),
  })
  .refine(({ run, input }) => input !== undefined || run.state === 'completed' || run.state === 'cancelled', {
    path: ['input'],
  });

/** The state and the runs of a folder in format 1, as rows. It changes nothing, and stops at a damaged record. */
export async function* format1Rows(records: Records): AsyncGenerator<TableRow> {
  for (const { key, value, expiresAt } of (await readFolder(records, 'state', stateSchema)).values()) {
    if ((expiresAt ?? Infinity) <= Date.now()) continue;
    yield ['state', { key_hash: keyHash(key), value: toColumn(value), expires_at: expiresAt }];
  }
  // Payloads are read again one at a time, since all of them may not fit the memory.
  const heads = await readFolder(
    records,
    'runs',
    runSchema.transform(({ run }) => run),
  );
  const oldestFirst = [...heads].sort(([, a], [, b]) => a.startedAt - b.startedAt);
  for (const [index, [name, { id }]] of oldestFirst.entries()) {
    // A copy of a record would otherwise bring back a state that the run has left.
    if (name !== id) throw records.damaged(`runs/${name}`, `holds the run ${id}`);
    const record = await records.read(`runs/${name}`, runSchema);
    if (record) yield ['runs', runColumns(record, index + 1)];
  }
}

/** postgres/schema-2.ts makes the same of the runs of schema 1. */
function runColumns({ run, endedAt, input, result }: z.output<typeof runSchema>, position: number): TableRow[1] {
  const { ending } = run;
  const state = run.state === 'running' ? 'interrupted' : run.state;
  const isUnsettled = Boolean(
    ending?.uncertain?.length || ending?.compensations?.some((each) => each.state !== 'completed'),
  );
  return {
    ...newRunColumns({ ...run, background: true }),
    ...(ending && endingColumns(ending)),
    state,
    attempt: run.attempt,
    position,
    has_begun: state !== 'queued',
    started_at: run.startedAt,
    ended_at: state === 'queued' ? null : (endedAt ?? Date.now()),
    attention: state === 'interrupted' || isUnsettled,
    wrote: true,
    result,
    input,
  };
}
