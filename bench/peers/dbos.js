// node dbos.js PORT UPSTREAM, with DATABASE_URL: the saga as a DBOS Transact workflow, with a step for each write.
import { DBOS } from '@dbos-inc/dbos-sdk';
import Fastify from 'fastify';
import { Pool } from 'undici';

const pool = new Pool(process.argv[3]);

function post(name, body) {
  const send = async () => {
    const headers = { 'content-type': 'application/json', 'idempotency-key': `${DBOS.workflowID}-${name}` };
    const reply = await pool.request({ method: 'POST', path: `/${name}`, headers, body: JSON.stringify(body) });
    if (reply.statusCode !== 200) throw new Error(`status ${reply.statusCode}`);
    return reply.body.json();
  };
  return DBOS.runStep(send, { name });
}

const saga = DBOS.registerWorkflow(
  async ({ order, amount }) => {
    const reserve = await post('reserve', { order });
    const charge = await post('charge', { order, reservation: reserve.id, amount });
    const ship = await post('ship', { order, payment: charge.id });
    return { order, shipment: ship.id };
  },
  { name: 'saga' },
);

DBOS.setConfig({ name: 'saga', systemDatabaseUrl: process.env.DATABASE_URL });
await DBOS.launch();

await Fastify()
  .post('/execute/saga', (request) => saga(request.body))
  .listen({ port: Number(process.argv[2]), host: '127.0.0.1' });
