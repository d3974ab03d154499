import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  type Message,
  ReceiveMessageCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import { withAbortSignal } from '../../base/abort-signal.ts';
import { backoff } from '../../base/backoff.ts';
import { pause } from '../../base/waiting.ts';
import type { Consumer, IncomingMessage } from '../broker.ts';
import { brokerBackoff, patience } from '../patience.ts';

const MOST_PER_RECEIVE = 10;
const LONG_POLL_SECONDS = 20;
const DELETE_ATTEMPTS = 3;

interface Queue {
  url: string;
  visibilityTimeout: number;
  concurrency: number;
}

/** Takes from a queue only as many messages as can run, and keeps each hidden from others until it is settled. */
export class QueueReader {
  readonly #client: SQSClient;
  readonly #queue: Queue;
  readonly #consumer: Consumer;
  readonly #read: (message: Message) => IncomingMessage;
  readonly #hiddenSeconds: number;
  #inHand = 0;
  #onSettled = (): void => {};

  constructor(client: SQSClient, queue: Queue, consumer: Consumer, read: (message: Message) => IncomingMessage) {
    this.#client = client;
    this.#queue = queue;
    this.#consumer = consumer;
    this.#read = read;
    this.#hiddenSeconds = Math.ceil(queue.visibilityTimeout / 1000);
  }

  async run(): Promise<void> {
    // The first receive does not wait, so that it soon shows whether the queue can be read.
    await this.#receive(0);
    this.#consumer.connected();
    while (!this.#consumer.stop.reason) {
      if (this.#inHand < this.#queue.concurrency) await this.#receive(LONG_POLL_SECONDS);
      else {
        await new Promise<void>((resolve) => {
          this.#onSettled = resolve;
        });
      }
    }
  }

  async #receive(waitSeconds: number): Promise<void> {
    const command = new ReceiveMessageCommand({
      QueueUrl: this.#queue.url,
      MaxNumberOfMessages: Math.min(MOST_PER_RECEIVE, this.#queue.concurrency - this.#inHand),
      WaitTimeSeconds: waitSeconds,
      VisibilityTimeout: this.#hiddenSeconds,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['ApproximateReceiveCount', 'MessageGroupId'],
    });
    const { Messages = [] } = await withAbortSignal(this.#consumer.stop, (abortSignal) =>
      this.#client.send(command, { abortSignal }),
    );
    for (const message of Messages) this.#take(message);
  }

  #take(message: Message): void {
    const incoming = this.#read(message);
    const renewal = setInterval(() => void this.#hide(message, this.#hiddenSeconds), this.#queue.visibilityTimeout / 3);
    this.#inHand++;
    void this.#consumer.lanes.run(this.#queue.url.endsWith('.fifo') ? incoming.key : undefined, async () => {
      const isDone = await this.#consumer.handle(incoming);
      clearInterval(renewal);
      await (isDone ? this.#delete(message) : this.#hide(message, 0));
      this.#inHand--;
      this.#onSettled();
    });
  }

  /** If this fails, the next renewal makes up for it, or the message is delivered again. */
  async #hide({ ReceiptHandle }: Message, seconds: number): Promise<void> {
    const input = { QueueUrl: this.#queue.url, ReceiptHandle, VisibilityTimeout: seconds };
    await this.#client
      .send(new ChangeMessageVisibilityCommand(input), { requestTimeout: patience.close })
      .catch(() => {});
  }

  /** If this fails, the message is delivered again. */
  async #delete({ ReceiptHandle }: Message): Promise<void> {
    for (let attempt = 1; attempt <= DELETE_ATTEMPTS; attempt++) {
      try {
        const command = new DeleteMessageCommand({ QueueUrl: this.#queue.url, ReceiptHandle });
        await this.#client.send(command, { requestTimeout: patience.close });
        return;
      } catch {
        await pause(backoff(attempt, brokerBackoff), this.#consumer.stop);
      }
    }
  }
}
