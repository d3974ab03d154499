import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { onTestFinished } from 'vitest';

/**
 * A loopback proxy in front of PostgreSQL that spoils single statements. Both of its methods act on the next message
 * that holds `text`, and break that connection for the client.
 */
export async function faultyLink(url) {
  const target = new URL(url);
  const sockets = new Set();
  let trap: { text: string; sprung(deliver: () => Promise<void>, hangUp: () => void): void } | undefined;

  const server = createServer({ noDelay: true }, (client) => {
    const database = connect({ host: target.hostname, port: Number(target.port), noDelay: true });
    let isSpoiled = false;
    for (const socket of [client, database]) sockets.add(socket.on('error', () => {}));
    database.on('data', (chunk) => isSpoiled || client.write(chunk)).on('close', () => client.destroy());
    client.on('close', () => isSpoiled || database.destroy());
    client.on('data', (chunk) => {
      if (!trap || !chunk.includes(trap.text)) return database.write(chunk);
      isSpoiled = true;
      const { sprung } = trap;
      trap = undefined;
      const deliver = async () => {
        database.write(chunk);
        await once(database, 'data');
      };
      sprung(deliver, () => client.destroy());
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });

  return {
    url: Object.assign(new URL(url), { host: `127.0.0.1:${server.address().port}` }).href,
    /** The database carries it out, but its answer never arrives. */
    loseAnswerTo(text) {
      trap = { text, sprung: (deliver, hangUp) => deliver().then(hangUp) };
    },
    /** Resolves with a function that delivers it, long after the client has given up. */
    holdBack(text) {
      return new Promise((resolve) => {
        const sprung = (deliver, hangUp) => {
          hangUp();
          resolve(deliver);
        };
        trap = { text, sprung };
      });
    },
  };
}
