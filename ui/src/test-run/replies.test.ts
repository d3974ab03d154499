import { expect, it } from 'vitest';
import { NO_REPLIES, readReplies, recordedReplies, withRepliesFor } from './replies.ts';

const call = (url, outcome) => ({ request: { method: 'GET', url }, ...outcome });
const got = (body) => ({ response: { body } });
const testFile = (...upstreams) => JSON.stringify({ cases: [{ upstreams }] });

it('takes the newest real answers, and keeps older ones where a run got none', () => {
  const first = recordedReplies(testFile(call('/a', got(1)), call('/b', got(1)), call('/c', got(1))), undefined);
  const second = recordedReplies(testFile(call('/a', got(2)), call('/b', { error: 'refused' })), first);
  expect(readReplies(second).upstreams).toEqual([call('/a', got(2)), call('/b', got(1)), call('/c', got(1))]);
  expect(recordedReplies(testFile(), second)).toBe(second);
});

it('adds an entry for each missing reply, and keeps the comments', () => {
  const text = withRepliesFor(NO_REPLIES, { unanswered: [call('/a').request, call('/b').request], unsignalled: ['k'] });
  expect(readReplies(text).signals).toEqual([{ key: 'k', value: {} }]);
  expect(readReplies(text).upstreams).toMatchObject([call('/a'), call('/b')]);
  expect(text).toMatch(/^# An entry/);
});
