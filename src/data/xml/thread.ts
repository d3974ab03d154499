import { type MessagePort, parentPort } from 'node:worker_threads';
import { type Conversion, convert } from './conversion.ts';

// The program of a thread that converts large documents. See ThreadProgram for what it must post.
const port = parentPort as MessagePort;
port.on('message', (conversion: Conversion) => port.postMessage(convert(conversion)));
port.postMessage(undefined);
