import { expect } from 'vitest';
import { places } from '../../background/bridges.ts';
import { startBank, transferSteps } from '../../support/bank.ts';
import { requires } from '../../support/requires.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { eventually } from './client.ts';
import { hasKcat, kafkaRig } from './kafka.ts';
import { hasRabbit, rabbitRig } from './rabbitmq.ts';
import { sqsRig } from './sqs.ts';

export const needsRabbit = requires(hasRabbit, 'RabbitMQ on 127.0.0.1:5672');

export const rabbit = { broker: 'RabbitMQ', openRig: rabbitRig };
export const rabbitWithoutIds = { broker: 'RabbitMQ with no ids', openRig: rabbitRig, sent: { messageId: undefined } };
export const kafka = { broker: 'Kafka', openRig: kafkaRig };
export const sqs = { broker: 'SQS', openRig: sqsRig };

/** For `describe.each`: the brokers among these that are to be had, each with each store. */
export function onEachStore(...brokers) {
  const isThere = ({ openRig }) =>
    openRig === rabbitRig ? needsRabbit : openRig !== kafkaRig || requires(hasKcat, 'kcat');
  return brokers.filter(isThere).flatMap((broker) => places.map((place) => ({ ...broker, ...place })));
}

/** A queue, a bank, and the `options` for a bridge that makes a transfer of each message. Without `place`, in memory. */
export async function triggered(
  { openRig, sent, place = async () => ({}) },
  { define = (bank) => ({ steps: transferSteps(bank) }), trigger = {}, config = {} } = {},
) {
  const [rig, bank, where] = [await openRig(), await startBank(), await place()];
  const [from, deadLetter] = [await rig.queue(), await rig.queue()];
  const workflows = scratchFolder({ 'transfer.json': JSON.stringify(define(bank)) });
  const triggers = [{ broker: 'main', from, workflow: 'transfer', deadLetter, ...trigger }];
  const letters = [];
  return {
    rig,
    bank,
    from,
    deadLetter,
    options: { ...where, config: { ...where.config, workflows, brokers: { main: rig.config }, triggers, ...config } },
    send: (...names) =>
      rig.send(
        from,
        names.map((name) => ({ body: JSON.stringify({ name }), ...sent })),
      ),
    /** Takes one dead letter, and reads its `reason`. */
    async nextLetter() {
      await eventually(async () => expect(letters.push(...(await rig.read(deadLetter)))).toBeGreaterThan(0));
      const letter = letters.shift();
      return { ...letter, reason: JSON.parse(letter.headers['bridge-failure']) };
    },
    otherLetters: async () => [...letters.splice(0), ...(await rig.read(deadLetter))],
    /** As a tool would that keeps only some of what the letter has. */
    moveBack({ body, messageId, headers }, { keepsId = true, keepsReason = true } = {}) {
      const dropped = [!keepsId && 'bridge-message-id', !keepsReason && 'bridge-failure'];
      const kept = Object.fromEntries(Object.entries(headers).filter(([name]) => !dropped.includes(name)));
      return rig.send(from, [{ body, headers: kept, messageId: keepsId ? messageId : undefined }]);
    },
  };
}

/** Waits until a bridge has settled exactly so many messages in this way since its start. */
export const settles = (bridge, count, outcome = 'completed', workflow = 'transfer') =>
  eventually(async () =>
    expect((await bridge.api('GET', '/metrics')).text).toContain(
      `workflow="${workflow}",outcome="${outcome}"} ${count}\n`,
    ),
  );
