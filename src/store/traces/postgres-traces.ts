import { Turns } from '../../base/turns.ts';
import type { RunTrace } from '../../engine/trace.ts';
import { type Sql, toColumn } from '../sql/sql.ts';
import { RecentTraces } from './recent-traces.ts';
import type { TraceFilter, TraceStore } from './trace-store.ts';

const BATCH_SIZE = 200;
const LONGEST_PAUSE = 1000;
/** The busier the instance, the larger and rarer its writes. */
const PAUSE_PER_TRACE = 10;

/** Written in batches from the ring of recent traces, which is the only buffer: what it drops is too old to keep. */
export class PostgresTraces implements TraceStore {
  readonly #sql: Sql;
  readonly #keep: number;
  readonly #recent: RecentTraces;
  readonly #turns = new Turns();
  #written = 0;
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(sql: Sql, keep: number) {
    this.#sql = sql;
    this.#keep = keep;
    this.#recent = new RecentTraces(keep);
  }

  record(trace: RunTrace): void {
    this.#recent.record(trace);
    if (this.#timer === undefined) this.#writeIn(0);
  }

  async get(id: string): Promise<RunTrace | undefined> {
    try {
      return (await this.#select('id = $1 order by position desc limit 1', [toColumn(id)]))[0];
    } catch (error) {
      const own = await this.#recent.get(id);
      if (own) return own;
      throw error;
    }
  }

  list({ workflow, state, caller, tenant, code, since, until, after, limit }: TraceFilter): Promise<RunTrace[]> {
    const texts = [workflow, state, caller, code, after?.id].map((text) => text && toColumn(text));
    return this.#select(
      `($1::text is null or workflow = $1) and ($2::text is null or state = $2)
       and ($3::text is null or caller = $3) and ($4::text is null or code = $4)
       and ($5::text is null or (started_at, id collate "C") < ($6, $5))
       and ($7::float8 is null or started_at >= $7) and ($8::float8 is null or started_at < $8)
       and ($10::text is null or tenant = $10)
       and not exists (select from api_bridge.traces later where later.id = t.id and later.position > t.position)
       order by started_at desc, id collate "C" desc limit $9`,
      [...texts, after?.startedAt, since, until, limit, tenant && toColumn(tenant)],
    );
  }

  async forget(tenant: string): Promise<void> {
    await this.#write();
    await this.#recent.forget(tenant);
    await this.#sql.query('delete from api_bridge.traces where tenant = $1', [toColumn(tenant)]);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await this.#write().catch(() => {});
  }

  async #select(condition: string, values: unknown[]): Promise<RunTrace[]> {
    await this.#write();
    const rows = await this.#sql.query<{ trace: string }>(
      `select trace from api_bridge.traces t where ${condition}`,
      values,
    );
    return rows.map(({ trace }) => JSON.parse(trace));
  }

  #writeIn(milliseconds: number): void {
    if (this.#isClosed) return;
    this.#timer = setTimeout(async () => {
      const waiting = this.#recent.recorded - this.#written;
      if (waiting === 0) {
        this.#timer = undefined;
        return;
      }
      const pause = await this.#write().then(
        () => Math.min(waiting * PAUSE_PER_TRACE, LONGEST_PAUSE),
        () => LONGEST_PAUSE,
      );
      this.#writeIn(pause);
    }, milliseconds).unref();
  }

  #write(): Promise<void> {
    return this.#turns.take('write', async () => {
      const { recorded } = this.#recent;
      const traces = this.#recent.since(this.#written);
      if (traces.length === 0) return;
      for (let done = 0; done < traces.length; done += BATCH_SIZE) {
        await this.#insert(traces.slice(done, done + BATCH_SIZE));
        this.#written = recorded - Math.max(traces.length - done - BATCH_SIZE, 0);
      }
      await this.#sql.query(
        `delete from api_bridge.traces where position in (
           select position from api_bridge.traces
           where position <= (select max(position) from api_bridge.traces) - $1 for update skip locked)`,
        [this.#keep],
      );
    });
  }

  async #insert(traces: readonly RunTrace[]): Promise<void> {
    // One line a trace, which is cheaper to send than an array: JSON text has no raw line break to escape.
    await this.#sql.query(
      `insert into api_bridge.traces (id, workflow, state, caller, code, started_at, trace, tenant)
       select * from unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::float8[], string_to_array($7, chr(10)), $8::text[])`,
      [
        traces.map(({ id }) => toColumn(id)),
        traces.map(({ workflow }) => toColumn(workflow)),
        traces.map(({ state }) => state),
        traces.map(({ caller }) => caller && toColumn(caller)),
        traces.map(({ error }) => error && toColumn(error.code)),
        traces.map(({ startedAt }) => startedAt),
        traces.map((trace) => JSON.stringify(trace)).join('\n'),
        traces.map(({ tenant }) => tenant && toColumn(tenant)),
      ],
    );
  }
}
