import { EventEmitter } from 'node:events';
import { expect, test } from 'vitest';
import { Answers } from './answers.ts';

const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');

test.each([1, 3, 7, 100])('an answer finds its request when bytes come %i at a time', (size) => {
  const socket = new EventEmitter();
  const heard = [];
  new Answers(socket).expect(hex('00000008 0000 0007 00000002'), (answer) => heard.push(answer));
  const wanted = hex('00000006 00000002 bbbb');
  const stream = Buffer.concat([hex('00000000'), hex('00000005 00000001 aa'), wanted, hex('00000004 00000003')]);
  for (let at = 0; at < stream.length; at += size) socket.emit('data', stream.subarray(at, at + size));
  expect(heard).toEqual([wanted]);
});
