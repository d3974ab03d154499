import type { EachBatchPayload, Consumer as KafkaConsumer, KafkaMessage } from 'kafkajs';
import { pause, untilStopped, within } from '../../base/waiting.ts';
import type { KafkaConfig } from '../../config/sections/brokers.ts';
import type { Consumer, IncomingMessage, Source } from '../broker.ts';
import { patience } from '../patience.ts';
import { PartitionOffsets } from './partition-offsets.ts';
import { Session } from './session.ts';

const COMMIT_EVERY = 250;
const HEARTBEAT_EVERY = 1000;
const SESSION_TIMEOUT = 10_000;
const REBALANCE_TIMEOUT = 60_000;
/** How long a rebalance waits for runs, leaving time to commit them before the group goes on without this member. */
const REBALANCE_GRACE = REBALANCE_TIMEOUT - 10_000;
/** Unfinished messages, for each lane, past which no more are fetched. */
const BACKLOG_PER_LANE = 16;

type Reader = (partition: number, message: KafkaMessage) => IncomingMessage;

/** One membership of a consumer group. Fetching goes on while runs last, and commits trail the oldest unfinished one. */
export class GroupMember {
  readonly #source: Source;
  readonly #consumer: Consumer;
  readonly #read: Reader;
  readonly #session: Session;
  readonly #client: KafkaConsumer;
  /**
   * By partition. If a partition's entry is removed or replaced, its waiting messages are dropped: this member or
   * another will fetch them again.
   */
  readonly #offsets = new Map<number, PartitionOffsets>();
  readonly #running = new Set<Promise<boolean>>();
  #assigned: readonly number[] = [];
  #backlog = 0;
  /** Set during a rebalance, when no run may start. */
  #rebalance: { over: Promise<void>; end(): void } | undefined;
  #commit: Promise<void> | undefined;
  /** kafkajs provides this function only with a batch. It is needed only while runs last, so never before the first. */
  #heartbeat: (() => Promise<void>) | undefined;

  constructor(config: KafkaConfig, source: Source, consumer: Consumer, read: Reader) {
    this.#source = source;
    this.#consumer = consumer;
    this.#read = read;
    this.#session = new Session(config, {
      request: 'joinGroup',
      pass: (_bytes, send) => void this.#prepareRebalance().then(() => send()),
    });
    this.#client = this.#session.kafka.consumer({
      groupId: source.group,
      sessionTimeout: SESSION_TIMEOUT,
      rebalanceTimeout: REBALANCE_TIMEOUT,
      heartbeatInterval: HEARTBEAT_EVERY,
      maxWaitTimeInMs: 500,
      allowAutoTopicCreation: false,
      retry: { retries: 5, restartOnFailure: async () => false },
    });
  }

  async run(): Promise<void> {
    const committing = setInterval(() => void this.#commitFinished(), COMMIT_EVERY);
    try {
      await untilStopped(this.#consumer.stop, (fail) => {
        this.#client.on(this.#client.events.CRASH, ({ payload }) => fail(payload.error));
        this.#join().catch(fail);
      });
      await Promise.all(this.#running);
      await within(patience.close, this.#commitAll());
    } finally {
      clearInterval(committing);
      this.#assign([]);
      await this.#session.end(this.#client.disconnect());
    }
  }

  async #join(): Promise<void> {
    const topic = this.#source.from;
    this.#client.on(this.#client.events.GROUP_JOIN, ({ payload }) => {
      this.#assign(payload.memberAssignment[topic] ?? []);
      this.#consumer.connected();
    });
    await this.#client.connect();
    await this.#client.subscribe({ topic, fromBeginning: true });
    await this.#client.run({ autoCommit: false, eachBatch: (payload) => this.#take(payload) });
  }

  /** Lets runs finish and commits them, so that a partition's next owner does not repeat them. */
  async #prepareRebalance(): Promise<void> {
    if (!this.#rebalance) {
      let end = (): void => {};
      const over = new Promise<void>((resolve) => {
        end = resolve;
      });
      this.#rebalance = { over, end };
    }
    const alive = setInterval(() => void this.#heartbeat?.().catch(() => {}), HEARTBEAT_EVERY).unref();
    await within(REBALANCE_GRACE, Promise.all(this.#running)).catch(() => {});
    clearInterval(alive);
    await within(patience.close, this.#commitAll()).catch(() => {});
  }

  #assign(partitions: readonly number[]): void {
    this.#assigned = partitions;
    for (const partition of this.#offsets.keys()) if (!partitions.includes(partition)) this.#offsets.delete(partition);
    this.#rebalance?.end();
    this.#rebalance = undefined;
  }

  async #take({ batch, heartbeat, pause: pausePartition }: EachBatchPayload): Promise<void> {
    const { partition, messages } = batch;
    const { stop, lanes } = this.#consumer;
    this.#heartbeat = heartbeat;
    const isWanted = (): boolean => !stop.reason && this.#assigned.includes(partition);
    while (isWanted() && this.#backlog >= BACKLOG_PER_LANE * this.#source.concurrency) {
      await pause(10, stop);
      await heartbeat();
    }
    if (stop.reason) pausePartition();
    if (!isWanted()) return;
    const fetched = messages.map((message) => BigInt(message.offset));
    const offsets = this.#offsetsFrom(partition, fetched[0] ?? 0n);
    offsets.open(fetched, BigInt(batch.lastOffset()) + 1n);
    this.#backlog += messages.length;
    for (const message of messages) {
      void lanes.run(message.key?.toString('latin1'), () => this.#handle(partition, offsets, message));
    }
  }

  /** After a rebalance, fetching goes back to the last commit, and what was waiting comes again. */
  #offsetsFrom(partition: number, offset: bigint): PartitionOffsets {
    const current = this.#offsets.get(partition);
    const offsets = current && offset >= current.end ? current : new PartitionOffsets();
    this.#offsets.set(partition, offsets);
    return offsets;
  }

  async #handle(partition: number, offsets: PartitionOffsets, message: KafkaMessage): Promise<void> {
    const isOurs = (): boolean => this.#offsets.get(partition) === offsets;
    while (this.#rebalance && isOurs()) await this.#rebalance.over;
    if (isOurs()) {
      const handling = this.#consumer.handle(this.#read(partition, message));
      this.#running.add(handling);
      if (await handling) offsets.finish(BigInt(message.offset));
      this.#running.delete(handling);
    }
    this.#backlog--;
  }

  async #commitAll(): Promise<void> {
    await this.#commit;
    await this.#commitFinished();
  }

  /** One commit at a time, so that an older one cannot overtake. One that fails is made good by the next. */
  #commitFinished(): Promise<void> {
    this.#commit ??= this.#sendCommit()
      .catch(() => {})
      .finally(() => {
        this.#commit = undefined;
      });
    return this.#commit;
  }

  async #sendCommit(): Promise<void> {
    const due = [...this.#offsets]
      .map(([partition, offsets]) => ({ partition, offsets, offset: offsets.resumeAt }))
      .filter(({ offsets, offset }) => offset !== offsets.committed);
    if (due.length === 0) return;
    const topic = this.#source.from;
    await this.#client.commitOffsets(
      due.map(({ partition, offset }) => ({ topic, partition, offset: String(offset) })),
    );
    for (const { offsets, offset } of due) offsets.committed = offset;
  }
}
