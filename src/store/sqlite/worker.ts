import { parentPort, workerData } from 'node:worker_threads';
import { Connection } from './connection.ts';
import type { Request } from './messages.ts';

const connection = new Connection(workerData as string);
parentPort?.on('message', (request: Request) => parentPort?.postMessage(connection.answer(request)));
